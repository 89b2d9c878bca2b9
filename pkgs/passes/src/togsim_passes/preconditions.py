"""The preconditions that several passes have in common."""

from mlir import ir

from togsim_ir.added import INSTRUCTION
from togsim_ir.control import COMPUTE
from togsim_ir.matmul import MATMUL
from togsim_ir.operations import read_ints
from togsim_ir.scratchpad import LOAD, STORE
from togsim_ir.trace_ops import DMA, MEMORY_BARRIER, RUN_TILE, USES, USES_REGION
from togsim_ir.transfer import TRANSFER
from togsim_isa_gemmini.descriptor import RANK
from togsim_passes.base import OpsByName, Precondition


def lacks_uses(op: ir.Operation, ops: OpsByName) -> bool:
    """Whether the module reaches the scratchpad with vectors, and `dep_analysis` has not marked where."""
    return bool(ops[LOAD] or ops[STORE]) and not ops[USES]


INSTRUCTIONS_SELECTED = Precondition((INSTRUCTION,), after="select_instructions")
SUB_TILES_SPLIT = Precondition(
    (TRANSFER,), after="dma_fine_grained", what="with a sub_tile", when=lambda op, ops: "sub_tile" in op.attributes
)
TRANSFERS_PEELED = Precondition(
    (TRANSFER,),
    after="peel_wide_transfers",
    what=f"with more than {RANK} axes",
    when=lambda op, ops: len(read_ints(op, "extents")) > RANK,
)
MATMULS_LOWERED = Precondition((MATMUL,), after="lower_to_vcix")
TILES_OUTLINED = Precondition((COMPUTE,), after="outline_tiles")

TRANSFERS_NOT_LOWERED = Precondition(("llvm.mlir.global",), before="lower_transfer_to_gemmini")
ACCESSES_NOT_LOWERED = Precondition(
    ("llvm.load", "llvm.store", "llvm.intr.vp.load", "llvm.intr.vp.store"), before="lower_vector_ops"
)
NOT_A_SKELETON = Precondition((DMA, MEMORY_BARRIER, RUN_TILE, USES_REGION), before="build_skeleton")
