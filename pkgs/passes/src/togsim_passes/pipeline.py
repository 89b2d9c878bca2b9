"""The passes by name, and their order."""

from collections.abc import Callable, Mapping, Sequence

from attrs import field, frozen
from mlir import ir

from togsim_ir import mlir_context, verify
from togsim_ir.operations import find, mlir_errors, read_str
from togsim_isa_gemmini import AddedInstruction
from togsim_passes.base import Pass
from togsim_passes.build_skeleton import BuildSkeleton
from togsim_passes.dep_analysis import DepAnalysis
from togsim_passes.dma_fine_grained import DmaFineGrained
from togsim_passes.legalize_vector_ops import LegalizeVectorOps
from togsim_passes.lower_to_emitc import LowerToEmitc
from togsim_passes.lower_to_llvm import LowerToLlvm
from togsim_passes.lower_to_vcix import LowerToVcix
from togsim_passes.lower_transfer_to_gemmini import LowerTransferToGemmini
from togsim_passes.lower_vector_ops import LowerVectorOps
from togsim_passes.outline_tiles import OutlineTiles
from togsim_passes.patterns import Expression
from togsim_passes.peel_wide_transfers import PeelWideTransfers
from togsim_passes.select_instructions import SelectInstructions
from togsim_passes.trace_ops import TILE_PREFIX
from togsim_target import Error, Target

__all__ = ["PASSES", "AddedPass", "Additions", "LoweredKernel", "lower_kernel", "run_passes"]

type Stage = Mapping[str, type[Pass]]

_SHARED: Stage = {
    "select_instructions": SelectInstructions,
    "legalize_vector_ops": LegalizeVectorOps,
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


@frozen
class AddedPass:
    """A user's pass, which runs just before or `after` the pass named `anchor`."""

    name: str
    run: Callable[[ir.Module, Target], object]
    anchor: str
    after: bool


@frozen
class Additions:
    """What plug-ins add: instructions, the expressions that they replace by their names, and passes."""

    instructions: Sequence[AddedInstruction] = ()
    replaced: Mapping[str, Sequence[Expression]] = field(factory=dict)
    passes: Sequence[AddedPass] = ()

    def run_passes(self, module: ir.Module, target: Target, anchor: str, after: bool) -> None:
        for added in self.passes:
            if (added.anchor, added.after) == (anchor, after):
                added.run(module, target)
                try:
                    verify(module, target)
                except Error as error:
                    raise Error(f"the pass {added.name} leaves IR that is not valid: {error}") from None


_NONE = Additions()


def _run(module: ir.Module, names: Sequence[str], target: Target, additions: Additions) -> str:
    verify(module, target)
    for name in names:
        additions.run_passes(module, target, name, after=False)
        if PASSES[name] is SelectInstructions:
            added = [(each, additions.replaced.get(each.name, ())) for each in additions.instructions]
            SelectInstructions(target, added).run(module)
        else:
            PASSES[name](target).run(module)
        verify(module, target)
        additions.run_passes(module, target, name, after=True)
    return str(module.operation.get_asm(assume_verified=True))


def run_passes(mlir: str, names: Sequence[str], target: Target, additions: Additions = _NONE) -> str:
    """Runs the named passes on a module's text, verifying before and after each."""
    for name in names:
        if name not in PASSES:
            raise Error(f"there is no pass {name!r}; the passes are {', '.join(PASSES)}")
    with mlir_context():
        return _run(_parse(mlir), names, target, additions)


def lower_kernel(mlir: str, target: Target, trace: bool = True, additions: Additions = _NONE) -> LoweredKernel:
    """Takes a kernel through every pass; without `trace`, `emitc` is left empty."""
    with mlir_context():
        module = _parse(mlir)
        shared = _run(module, list(_SHARED), target, additions)
        functions = [read_str(op, "sym_name") for op in find(module.operation, "func.func")]
        tiles = tuple(name for name in functions if name.startswith(TILE_PREFIX))
        llvm = _run(module, list(_FOR_VALUES), target, additions)
    emitc = run_passes(shared, list(_FOR_CYCLES), target, additions) if trace else ""
    return LoweredKernel(llvm, emitc, tiles, target.stack_bytes)
