"""Lowers what is left to the LLVM dialect."""

from attrs import frozen
from mlir import ir

from togsim_ir.lanes import CHECK, ROTATE, SHUFFLE
from togsim_ir.matmul import MATMUL
from togsim_ir.operations import children_of
from togsim_ir.primitives import SPECIAL
from togsim_ir.scratchpad import LOAD, READ, STORE
from togsim_ir.tables import LOOKUP
from togsim_ir.trace_ops import USES
from togsim_ir.transfer import TAG, TRANSFER, WAIT
from togsim_passes.base import OpsByName, Pass, Precondition, run_upstream
from togsim_passes.preconditions import (
    INSTRUCTIONS_SELECTED,
    NOT_A_SKELETON,
    SUB_TILES_SPLIT,
    TILES_OUTLINED,
    TRANSFERS_PEELED,
)

# LLVM has no model of this pipeline. Of those that it has, this one orders instructions best for it.
_SCHEDULING_MODEL = "generic-ooo"


@frozen
class LowerToLlvm(Pass):
    """Afterwards the module is all LLVM dialect, and each DRAM buffer is one address argument."""

    preconditions = (
        INSTRUCTIONS_SELECTED,
        SUB_TILES_SPLIT,
        TRANSFERS_PEELED,
        Precondition((MATMUL, SPECIAL), after="lower_to_vcix"),
        TILES_OUTLINED,
        Precondition((TRANSFER, WAIT, TAG, USES), after="lower_transfer_to_gemmini"),
        Precondition((LOAD, STORE, READ, LOOKUP, ROTATE, SHUFFLE, CHECK), after="lower_vector_ops"),
        NOT_A_SKELETON,
    )

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        run_upstream(
            module,
            "lower-affine",
            "cse",
            "loop-invariant-code-motion",
            "convert-scf-to-cf",
            "convert-vector-to-llvm",
            "convert-math-to-llvm",
            "finalize-memref-to-llvm",
            "convert-func-to-llvm{use-bare-ptr-memref-call-conv=true}",
            "convert-arith-to-llvm",
            "convert-cf-to-llvm",
            "reconcile-unrealized-casts",
            "canonicalize",
        )
        vscale = self.target.vlen_bits // 64
        exact = ir.Attribute.parse(f"#llvm.vscale_range<minRange = {vscale} : i32, maxRange = {vscale} : i32>")
        for op in children_of(module.body):
            if op.name == "llvm.func":
                op.attributes["vscale_range"] = exact
                op.attributes["passthrough"] = ir.Attribute.parse(f'[["tune-cpu", "{_SCHEDULING_MODEL}"]]')
