"""The passes by name, and their order."""

from collections.abc import Callable, Mapping, Sequence

from attrs import field, frozen
from mlir import ir

from togsim_ir import mlir_context, parse, signature_of, verify
from togsim_ir.diagnostics import DEFAULT_FILE_NAME
from togsim_ir.operations import children_of, read_str, text_of
from togsim_ir.text import copy_module, parse_generated
from togsim_ir.trace_ops import TILE_PREFIX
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
from togsim_target import Core, Error

__all__ = ["PASSES", "AddedPass", "Additions", "LoweredKernel", "lower_generated", "lower_kernel", "run_passes"]

_SHARED = (
    SelectInstructions,
    LegalizeVectorOps,
    DmaFineGrained,
    PeelWideTransfers,
    LowerToVcix,
    DepAnalysis,
    OutlineTiles,
)
_FOR_VALUES = (LowerTransferToGemmini, LowerVectorOps, LowerToLlvm)
_FOR_CYCLES = (BuildSkeleton, LowerToEmitc)

_ALL: Sequence[type[Pass]] = (*_SHARED, *_FOR_VALUES, *_FOR_CYCLES)
PASSES: Mapping[str, type[Pass]] = {each.name(): each for each in _ALL}


@frozen
class LoweredKernel:
    """A kernel after all the passes.

    `llvm` becomes the ELF and `emitc` the trace, whose compute tile i is the function `tiles[i]` of the ELF.
    """

    llvm: str
    emitc: str
    tiles: tuple[str, ...]


@frozen
class AddedPass:
    """A user's pass, which runs just before or `after` the pass named `anchor`."""

    name: str
    run: Callable[[ir.Module, Core], object]
    anchor: str
    after: bool


@frozen
class Additions:
    """What plug-ins add: instructions, the expressions that they replace by their names, and passes."""

    instructions: Sequence[AddedInstruction] = ()
    replaced: Mapping[str, Sequence[Expression]] = field(factory=dict)
    passes: Sequence[AddedPass] = ()

    def run_passes(self, module: ir.Module, target: Core, anchor: str, after: bool) -> None:
        """Runs the added passes that belong on one side of `anchor`, and verifies what each leaves."""
        for added in self.passes:
            if (added.anchor, added.after) == (anchor, after):
                added.run(module, target)
                try:
                    verify(module, target)
                except Error as error:
                    raise Error(f"the pass {added.name} leaves IR that is not valid: {error}") from None


_NONE = Additions()


def _run(module: ir.Module, passes: Sequence[type[Pass]], target: Core, additions: Additions) -> None:
    """Our own passes keep a valid module valid, which their tests check, so it is not verified between them."""
    added = [(each, additions.replaced.get(each.name, ())) for each in additions.instructions]
    ops = None
    for kind in passes:
        additions.run_passes(module, target, kind.name(), after=False)
        each = SelectInstructions(target, added) if kind is SelectInstructions else kind(target)
        ops = each.run_on_verified(module, None if additions.passes else ops)
        additions.run_passes(module, target, kind.name(), after=True)


def _finish(module: ir.Module, passes: Sequence[type[Pass]], target: Core, additions: Additions) -> str:
    _run(module, passes, target, additions)
    verify(module, target)
    return text_of(module.operation)


def run_passes(
    mlir: str, names: Sequence[str], target: Core, additions: Additions = _NONE, *, file_name: str = DEFAULT_FILE_NAME
) -> str:
    """Runs the named passes on a module's text, and returns the new text. Errors name `file_name` and the line."""
    if isinstance(names, str):
        raise Error(f"the passes are a list of names; write [{names!r}]")
    for name in names:
        if name not in PASSES:
            raise Error(f"there is no pass {name!r}; the passes are {', '.join(PASSES)}")
    with mlir_context():
        return _finish(parse(mlir, target, file_name=file_name), [PASSES[name] for name in names], target, additions)


def lower_kernel(
    mlir: str, target: Core, trace: bool = True, additions: Additions = _NONE, *, file_name: str | None = None
) -> LoweredKernel:
    """Takes a kernel through every pass; without `trace`, `emitc` is left empty.

    Give `file_name` for text that a user wrote or can read. Without it, errors name the source line in an op's `loc`.
    """
    with mlir_context():
        return _lowered(parse(mlir, target, file_name=file_name), target, trace, additions)


def lower_generated(mlir: str, target: Core, trace: bool) -> LoweredKernel:
    """The same for text that togsim has just written, which needs fewer checks."""
    with mlir_context():
        return _lowered(parse_generated(mlir, target), target, trace, _NONE)


def _lowered(module: ir.Module, target: Core, trace: bool, additions: Additions) -> LoweredKernel:
    signature_of(module)
    _run(module, _SHARED, target, additions)
    functions = [read_str(op, "sym_name") for op in children_of(module.body) if op.name == "func.func"]
    tiles = tuple(name for name in functions if name.startswith(TILE_PREFIX))
    skeleton = copy_module(module) if trace else None
    llvm = _finish(module, _FOR_VALUES, target, additions)
    emitc = "" if skeleton is None else _finish(skeleton, _FOR_CYCLES, target, additions)
    return LoweredKernel(llvm, emitc, tiles)
