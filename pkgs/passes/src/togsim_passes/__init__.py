"""Compiler passes over the kernel IR, a module each. They need MLIR, and never torch.

`run_passes` runs passes by name on a kernel's text. `togsim_passes.NAME` is the module of one pass, which is made from
a target and whose `run` changes a module in place. `Pass`, `replace_each` and their like are for writing another.

A name is imported when it is first used, so that a tool that needs one pass depends on no other.
"""

from importlib import import_module
from typing import Any

_MODULE_OF = {
    **dict.fromkeys(("Pass", "Precondition", "before", "erase", "replace_each"), "base"),
    **dict.fromkeys(("PASSES", "AddedPass", "Additions", "LoweredKernel", "lower_kernel", "run_passes"), "pipeline"),
}

__all__ = [
    "PASSES",
    "AddedPass",
    "Additions",
    "LoweredKernel",
    "Pass",
    "Precondition",
    "base",
    "before",
    "build_skeleton",
    "dep_analysis",
    "dma_fine_grained",
    "erase",
    "legalize_vector_ops",
    "lower_kernel",
    "lower_to_emitc",
    "lower_to_llvm",
    "lower_to_vcix",
    "lower_transfer_to_gemmini",
    "lower_vector_ops",
    "outline_tiles",
    "patterns",
    "peel_wide_transfers",
    "pipeline",
    "replace_each",
    "run_passes",
    "select_instructions",
]


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
