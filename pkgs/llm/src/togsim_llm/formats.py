"""The formats of quantised weights, and which modules of a model have them."""

import re
from fnmatch import fnmatchcase

from attrs import frozen


@frozen
class Format:
    """`kind` is fp8, int8, int4, mxfp8, mxfp4 or nvfp4.

    A scale serves `rows` outputs, and `group` inputs or else all. The checkpoint may have `narrow_activations` too.
    """

    kind: str
    group: int | None = None
    rows: int = 1
    has_zero_points: bool = False
    narrow_activations: bool = False

    @property
    def is_packed(self) -> bool:
        """Whether a byte holds two weights."""
        return self.kind.endswith("4")

    def __str__(self) -> str:
        blocks = f"blocks of {self.rows} x {self.group}" if self.rows > 1 else f"groups of {self.group}"
        return (
            f"{self.kind} {f'in {blocks}' if self.group else 'by channel'}{' with zero points' * self.has_zero_points}"
        )


FORMATS = {
    "fp8": Format("fp8"),
    "int8": Format("int8"),
    "int4": Format("int4", 128),
    "mxfp4": Format("mxfp4", 32),
    "nvfp4": Format("nvfp4", 16),
}
EVERY_LINEAR = ("Linear",)
HEAD = "lm_head"


@frozen
class Scheme:
    """Each rule has patterns for the names of modules, and their format. The `ignored` ones are left as they are."""

    rules: tuple[tuple[tuple[str, ...], Format], ...] = ()
    ignored: tuple[str, ...] = (HEAD,)
    notes: tuple[str, ...] = ()

    def format_of(self, name: str) -> Format | None:
        """A rule that names the module goes before one for every linear layer."""
        names = _spellings(name)
        if any(_matches(pattern, names) for pattern in self.ignored):
            return None
        named = (each for patterns, each in self.rules if any(_matches(pattern, names) for pattern in patterns))
        general = (each for patterns, each in self.rules if EVERY_LINEAR[0] in patterns)
        return next(named, None) or next(general, None)


def _spellings(name: str) -> set[str]:
    """A module's name as checkpoints have it: within a multimodal model, or with a module for each expert."""
    names = {name}
    for ours, theirs in (
        ("experts.gate_up_proj", ("experts.0.gate_proj", "experts.0.w1")),
        ("experts.up_proj", ("experts.0.up_proj",)),
        ("experts.down_proj", ("experts.0.down_proj", "experts.0.w2")),
        (".mlp.", (".block_sparse_moe.",)),
        ("model.layers.", ("model.language_model.layers.", "backbone.layers.")),
    ):
        names |= {each.replace(ours, other) for each in names for other in theirs}
    return names | {f"language_model.{each}" for each in names}


def _matches(pattern: str, names: set[str]) -> bool:
    """A pattern is `re:` and a regular expression, or whole steps of a name, in which `*` stands for anything."""
    if pattern.startswith("re:"):
        return any(re.match(pattern[3:], name) for name in names)
    steps = f".{pattern.removesuffix('.weight').strip('.')}."
    return any(fnmatchcase(f".{name}.", f"*{steps}*") if "*" in steps else steps in f".{name}." for name in names)
