"""Makes a skeleton's arithmetic fit to run on the host, inside the simulator's process, where no value may fault."""

from mlir import ir

from togsim_ir.diagnostics import error_at
from togsim_ir.operations import (
    descendants,
    emit_value,
    find,
    integer_type,
    operands_of,
    read_int,
    values_defined_by,
)
from togsim_ir.scalars import Scalar
from togsim_ir.vectors import PREDICATES
from togsim_passes.base import OpsByName, before, replacing
from togsim_target import DType

_, _SIGNED_LESS, _UNSIGNED_LESS = PREDICATES["lt"]
_, _SIGNED_GREATER, _UNSIGNED_GREATER = PREDICATES["gt"]
_EXTREMES = {
    "arith.minsi": _SIGNED_LESS,
    "arith.maxsi": _SIGNED_GREATER,
    "arith.minui": _UNSIGNED_LESS,
    "arith.maxui": _UNSIGNED_GREATER,
}
_INDEX_CASTS = ("arith.index_cast", "arith.index_castui")

# Each division as a C++ expression of a and b. Where the host's own would trap, these give what RISC-V's gives.
_DIVISIONS = {
    "arith.divsi": "b == 0 ? -1 : b == -1 ? 0 - (uint64_t)a : a / b",
    "arith.remsi": "b == 0 ? a : b == -1 ? 0 : a % b",
    "arith.divui": "b == 0 ? -1 : (uint64_t)a / b",
    "arith.remui": "b == 0 ? a : (uint64_t)a % b",
}
_WRAPPING = ("arith.addi", "arith.subi", "arith.muli", "arith.shli")
_OF_NUMBERS = (*_EXTREMES, *_INDEX_CASTS, *_DIVISIONS, *_WRAPPING, "arith.shrsi", "arith.shrui")
_NUMBERS = ("index", "i64")


def limit_loop_bounds(ops: OpsByName) -> None:
    """Lowers each loop's end so far that its counter cannot overflow on the last step."""
    for loop in ops["scf.for"]:
        _, end, step = map(Scalar.of, operands_of(loop)[:3])
        if step.known not in (None, 1):
            with before(loop):
                loop.operands[1] = end.at_most(int(DType.I64.limits[1]) - (step.known or 0)).value


def require_scalars(ops: OpsByName) -> None:
    """Refuses any value but an index, an i64 or a truth value, and arithmetic on truth values."""
    for name in [name for name in ops if name.startswith(("arith.", "scf.", "math.", "vector.", "llvm."))]:
        allowed = _NUMBERS if name in _OF_NUMBERS else (*_NUMBERS, "i1")
        for op in ops[name]:
            values = values_defined_by(op) + (operands_of(op) if name in _INDEX_CASTS else [])
            if name.startswith("llvm.") or any(str(value.type) not in allowed for value in values):
                raise error_at(op, f"{name}: outside a compute tile, a kernel can only compute with indices")


def lower_arithmetic(ops: OpsByName) -> list[str]:
    """Rewrites the ops that EmitC lacks, or whose C++ could fault. Returns the C++ functions that the result calls."""
    for name, predicate in _EXTREMES.items():
        for op in replacing(ops[name]):
            wins = emit_value("arith.cmpi", operands_of(op), integer_type(1), {"predicate": predicate})
            op.result.replace_all_uses_with(emit_value("arith.select", [wins, *operands_of(op)], op.result.type))
    # Without the promise that nothing overflows, EmitC computes in unsigned integers, which wrap.
    for op in (op for name in _WRAPPING for op in ops[name]):
        op.attributes["overflowFlags"] = ir.Attribute.parse("#arith.overflow<none>")
    functions = []
    for name, expression in _DIVISIONS.items():
        callee = f"togsim_{name.removeprefix('arith.')}"
        unsafe = [op for op in ops[name] if name.endswith("ui") or (Scalar.of(op.operands[1]).known or 0) < 1]
        for op in replacing(unsafe):
            call = emit_value("emitc.call_opaque", operands_of(op), op.result.type, {"callee": callee})
            op.result.replace_all_uses_with(call)
        if unsafe:
            functions.append(f"static inline int64_t {callee}(int64_t a, int64_t b) {{ return {expression}; }}")
    return functions


def make_indices_signed(function: ir.Operation) -> None:
    """Makes every index an i64. EmitC would make it a size_t, and clamps go negative."""
    for op in descendants(function):
        for value in values_defined_by(op):
            if ir.IndexType.isinstance(value.type):
                value.set_type(integer_type(64))
                if op.name == "arith.constant":
                    op.attributes["value"] = ir.IntegerAttr.get(integer_type(64), read_int(op, "value"))
    for op in replacing(find(function, *_INDEX_CASTS)):
        op.result.replace_all_uses_with(op.operands[0])
