"""Lowers what is left to the LLVM dialect."""

from attrs import frozen
from mlir import ir

from togsim_ir.lanes import CHECK, ROTATE, SHUFFLE
from togsim_ir.matmul import MATMUL
from togsim_ir.operations import (
    ancestors,
    body_of,
    children_of,
    emit,
    emit_value,
    items_of,
    new_block,
    operands_of,
    read_str,
    terminator_of,
)
from togsim_ir.primitives import SPECIAL
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import LOAD, READ, STORE
from togsim_ir.signature import ENTRY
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

# LLVM has no model of this pipeline. The first disturbs a tile's scheduled loops least, and the second orders other
# code best.
_MODEL_FOR_LOOPS, _MODEL = "generic", "generic-ooo"
# Within these bounds, no counter overflows.
_FAR = 1 << 62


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
        looping = {read_str(ancestors(loop)[-2], "sym_name") for loop in ops["scf.for"]} - {ENTRY}
        for loop in ops["scf.for"]:
            _test_at_the_end(loop)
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
                model = _MODEL_FOR_LOOPS if read_str(op, "sym_name") in looping else _MODEL
                op.attributes["passthrough"] = ir.Attribute.parse(f'[["tune-cpu", "{model}"]]')


def _test_at_the_end(loop: ir.Operation) -> None:
    """Rotates a loop that is known to run, which saves a branch at its start and on each trip of an outer loop."""
    low, high, step, *firsts = operands_of(loop)
    first, end, stride = (Scalar.of(each).known for each in (low, high, step))
    if first is None or end is None or stride is None or not -_FAR < first < end < _FAR or stride > _FAR:
        return
    body, types = body_of(loop), [each.type for each in (low, *firsts)]
    last = terminator_of(body)
    with loop.location:
        with ir.InsertionPoint.at_block_begin(body):
            following = emit_value("arith.addi", [body.arguments[0], step], low.type)
        with ir.InsertionPoint(last):
            is_less = (Scalar(following) < Scalar(high)).source
            assert isinstance(is_less, ir.Value)
            emit("scf.condition", [is_less, following, *operands_of(last)])
        last.erase()
        with ir.InsertionPoint(loop):
            rotated = emit("scf.while", [low, *firsts], types, regions=2)
        body.append_to(rotated.regions[0])
        with ir.InsertionPoint(block := new_block(rotated, types, region=1)):
            emit("scf.yield", items_of(block.arguments))
    for number in range(len(firsts)):
        loop.results[number].replace_all_uses_with(rotated.results[number + 1])
    loop.erase()
