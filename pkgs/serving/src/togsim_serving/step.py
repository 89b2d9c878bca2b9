"""The shape of one step of a language model, and what it costs."""

from typing import NamedTuple, Self

from attrs import frozen


@frozen(cache_hash=True)
class Sequences:
    """Sequences that share an attention kernel. `tokens` new ones bring each to its length in `contexts`."""

    tokens: int
    contexts: tuple[int, ...]

    @classmethod
    def alike(cls, count: int, tokens: int, context: int) -> Self:
        return cls(tokens, (context,) * count)

    @property
    def count(self) -> int:
        return len(self.contexts)

    @property
    def is_fresh(self) -> bool:
        """Whether the step begins them, so that they have no state yet."""
        return max(self.contexts) == self.tokens


@frozen(cache_hash=True)
class Step:
    """One pass through the model. `padding` tokens belong to no sequence: only the layers without state see them."""

    groups: tuple[Sequences, ...]
    padding: int = 0

    @classmethod
    def alike(cls, count: int, tokens: int, context: int) -> Self:
        return cls((Sequences.alike(count, tokens, context),))

    @property
    def tokens(self) -> int:
        return sum(group.count * group.tokens for group in self.groups) + self.padding

    def __str__(self) -> str:
        sequences = sum(group.count for group in self.groups)
        longest = max(context for group in self.groups for context in group.contexts)
        return f"{self.tokens:,} tokens, batch {sequences:,}, context {longest:,}"


class Cost(NamedTuple):
    """Of a step. `idle_w` is the part of its power that the chip draws whatever it does.

    `workspace_bytes` is the DRAM that it needs beside the weights and the sequences' state.
    """

    seconds: float
    joules: float
    idle_w: float = 0
    workspace_bytes: int = 0
    notes: tuple[str, ...] = ()
