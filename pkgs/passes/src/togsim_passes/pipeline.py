"""The passes by name, and their order."""

from collections.abc import Mapping, Sequence

from attrs import frozen
from mlir import ir

from togsim_ir import mlir_context, verify
from togsim_ir.operations import find, mlir_errors, read_str
from togsim_ir.scratchpad import stack_bytes
from togsim_passes.base import Pass
from togsim_passes.build_skeleton import BuildSkeleton
from togsim_passes.dep_analysis import DepAnalysis
from togsim_passes.dma_fine_grained import DmaFineGrained
from togsim_passes.lower_to_emitc import LowerToEmitc
from togsim_passes.lower_to_llvm import LowerToLlvm
from togsim_passes.lower_to_vcix import LowerToVcix
from togsim_passes.lower_transfer_to_gemmini import LowerTransferToGemmini
from togsim_passes.lower_vector_ops import LowerVectorOps
from togsim_passes.outline_tiles import OutlineTiles
from togsim_passes.peel_wide_transfers import PeelWideTransfers
from togsim_passes.trace_ops import TILE_PREFIX
from togsim_target import Error, Target

__all__ = ["PASSES", "LoweredKernel", "lower_kernel", "run_passes"]

type Stage = Mapping[str, type[Pass]]

_SHARED: Stage = {
    "dma_fine_grained": DmaFineGrained,
    "peel_wide_transfers": PeelWideTransfers,
    "lower_to_vcix": LowerToVcix,
    "dep_analysis": DepAnalysis,
    "outline_tiles": OutlineTiles,
}
_FOR_VALUES: Stage = {
    "lower_transfer_to_gemmini": LowerTransferToGemmini,
    "lower_vector_ops": LowerVectorOps,
    "lower_to_llvm": LowerToLlvm,
}
_FOR_CYCLES: Stage = {"build_skeleton": BuildSkeleton, "lower_to_emitc": LowerToEmitc}

PASSES: Stage = {**_SHARED, **_FOR_VALUES, **_FOR_CYCLES}


@frozen
class LoweredKernel:
    """`llvm` becomes the ELF and `emitc` the trace, whose compute tile i is the function `tiles[i]` of the ELF."""

    llvm: str
    emitc: str
    tiles: tuple[str, ...]
    stack_bytes: int


def _parse(mlir: str) -> ir.Module:
    with mlir_errors():
        return ir.Module.parse(mlir)


def _run(module: ir.Module, names: Sequence[str], target: Target) -> str:
    verify(module, target)
    for name in names:
        PASSES[name](target).run(module)
        verify(module, target)
    return str(module.operation.get_asm(assume_verified=True))


def run_passes(mlir: str, names: Sequence[str], target: Target) -> str:
    """Runs the named passes on a module's text, verifying before and after each."""
    for name in names:
        if name not in PASSES:
            raise Error(f"there is no pass {name!r}; the passes are {', '.join(PASSES)}")
    with mlir_context():
        return _run(_parse(mlir), names, target)


def lower_kernel(mlir: str, target: Target, trace: bool = True) -> LoweredKernel:
    """Takes a kernel through every pass; without `trace`, `emitc` is left empty."""
    with mlir_context():
        module = _parse(mlir)
        shared = _run(module, list(_SHARED), target)
        functions = [read_str(op, "sym_name") for op in find(module.operation, "func.func")]
        tiles = tuple(name for name in functions if name.startswith(TILE_PREFIX))
        llvm = _run(module, list(_FOR_VALUES), target)
    emitc = run_passes(shared, list(_FOR_CYCLES), target) if trace else ""
    return LoweredKernel(llvm, emitc, tiles, stack_bytes(target))
