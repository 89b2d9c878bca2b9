"""What a cached artefact depends on, besides its kernel: some of the target's settings, and the code that made it."""

import hashlib
import sys
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from attrs import astuple, filters

from togsim.cache import digest
from togsim_isa_gemmini import AddedInstruction
from togsim_runtime import trace_header
from togsim_target import Target

_CODE_SETTINGS = (
    "vpu_num_lanes",
    "vpu_vector_length_bits",
    "vpu_spad_size_kb_per_lane",
    "vpu_unsupported",
    "num_systolic_array_per_core",
    "sa_",
)
_COST_SETTINGS = ("vpu_", "sa_", "num_systolic_array_per_core", "core_issue_", "core_scalar_", "core_branch_")
_SHARED_PACKAGES = ("togsim.binary", "togsim.toolchain", "togsim_target", "togsim_isa_gemmini")


def code_fingerprint(target: Target) -> str:
    """For a kernel's ELF and trace."""
    packages = (*_SHARED_PACKAGES, "togsim_ir", "togsim_passes")
    contents = [_contents(name) for name in packages]
    return digest(_settings(target, _CODE_SETTINGS), _installed_tools(), contents, trace_header())


def cost_fingerprint(target: Target, added: Sequence[AddedInstruction]) -> str:
    """For the cycles of an ELF's compute tiles."""
    timings = [astuple(each, filter=filters.exclude("meaning")) for each in added]
    contents = [_contents(name) for name in (*_SHARED_PACKAGES, "togsim_spike")]
    return digest(_settings(target, _COST_SETTINGS), timings, contents)


def program_fingerprint(target: Target) -> str:
    """For a graph's lowered program. The autotuner times its candidates, so it may depend on any of togsim."""
    settings = target.for_tiling.to_dict()
    named = [Path(value) for key, value in settings.items() if key.endswith("_file")] + [*map(Path, target.plugins)]
    files = [hashlib.sha256(path.read_bytes()).hexdigest() for path in named if path.is_file()]
    packages = ("togsim", "togsim_frontend", "togsim_runtime", "togsim_spike")
    return digest(settings, files, code_fingerprint(target), [_contents(name) for name in packages])


def _settings(target: Target, prefixes: tuple[str, ...]) -> dict[str, object]:
    return {key: value for key, value in target.to_dict().items() if key.startswith(prefixes)}


@cache
def _installed_tools() -> list[str]:
    """The name, version and build of each MLIR and LLVM package, as conda records them."""
    records = (record.stem for record in Path(sys.prefix, "conda-meta").glob("*.json"))
    return sorted(record for record in records if any(tool in record for tool in ("mlir", "llvm", "lld", "clang")))


@cache
def _contents(package: str) -> str:
    """A hash of a module, or of a package's modules, headers and libraries."""
    spec = find_spec(package)
    assert spec is not None and spec.origin is not None, f"{package} is not importable"
    root = Path(spec.origin).parent
    within = root.rglob("*") if spec.submodule_search_locations else [Path(spec.origin)]
    files = sorted(path for path in within if path.suffix in (".py", ".h", ".so"))
    return digest([(str(path.relative_to(root)), hashlib.sha256(path.read_bytes()).hexdigest()) for path in files])
