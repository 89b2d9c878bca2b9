"""Lowers the togsim ops that the vector unit runs."""

from attrs import frozen
from mlir import ir

from togsim_ir.control import branch
from togsim_ir.dtypes import element_bytes
from togsim_ir.lanes import CHECK, ROTATE, SHUFFLE, rows_of
from togsim_ir.operations import AttributeLike, emit, emit_value, integer_type, integers_of, operands_of, read_int
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import LOAD, READ, STORE, Place
from togsim_ir.tables import LOOKUP
from togsim_ir.vectors import Vec
from togsim_passes.base import OpsByName, Pass, lowering
from togsim_passes.llvm_ops import address_of, assembly, declare_words, global_address, i64, intrinsic, pointer_to
from togsim_passes.pointers import Pointers
from togsim_passes.vcix import WHOLE
from togsim_target import DType

_TAIL_AGNOSTIC = 1


@frozen
class LowerVectorOps(Pass):
    """Afterwards loads, stores, lookups, lane moves and index checks are LLVM's ops and RVV intrinsics."""

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        for op, pointer in Pointers().each([*ops[LOAD], *ops[STORE]]):
            self._access(op, pointer)
        for op in lowering(ops[READ]):
            op.result.replace_all_uses_with(_read(Place.take(iter(operands_of(op)))))
        tables: dict[ir.Attribute, str] = {}
        for op in lowering(ops[LOOKUP]):
            if (table := op.attributes["table"]) not in tables:
                tables[table] = f"table_{len(ops['llvm.mlir.global']) + len(tables)}"
                declare_words(module, tables[table], integers_of(table), constant=True)
            op.result.replace_all_uses_with(_entry(tables[table], Scalar.of(op.operands[0])))
        for op in lowering(ops[ROTATE]):
            length = read_int(op, "length")
            moved = WHOLE if length == self._length(op.result.type) else length
            op.result.replace_all_uses_with(_rotate(op.operands[0], read_int(op, "by"), length, moved))
        for op in lowering(ops[SHUFFLE]):
            vector, sources = operands_of(op)
            operands = [_undefined(vector), vector, sources, i64(WHOLE)]
            op.result.replace_all_uses_with(intrinsic("vrgatherei16.vv", operands, [vector.type]).result)
        for op in lowering(ops[CHECK]):
            failed, indices, *bound = operands_of(op)
            self._check(failed, indices, Scalar(bound[0] if bound else read_int(op, "bound")), read_int(op, "site"))

    def _length(self, vector: ir.Type) -> int:
        return rows_of(int(ir.VectorType(vector).shape[0]), self.target) * self.target.lanes

    def _access(self, op: ir.Operation, pointer: ir.Value) -> None:
        verb, stored = ("load", []) if len(op.results) else ("store", [op.operands[3]])
        vector = ir.VectorType((stored[0] if stored else op.result).type)
        results = [] if stored else [vector]
        if "length" not in op.attributes or (length := read_int(op, "length")) == self._length(vector):
            new = emit(f"llvm.{verb}", [*stored, pointer], results, {"alignment": element_bytes(vector.element_type)})
        else:
            # A plain scalable access moves whole registers, whatever vl is.
            everything = Vec.constant(True, DType.BOOL, int(vector.shape[0])).value
            new = emit(f"llvm.intr.vp.{verb}", [*stored, pointer, everything, Scalar(length).as_integer(32)], results)
        if not stored:
            op.result.replace_all_uses_with(new.result)

    def _check(self, failed: ir.Value, indices: ir.Value, bound: Scalar, site: int) -> None:
        first = intrinsic("vfirst", [failed, i64(self._length(failed.type))], [integer_type(64)]).result

        def trap() -> None:
            culprit = emit_value("llvm.extractelement", [indices, first], integer_type(64))
            assembly("ebreak", "{x10},{x11},{x12}", [culprit, bound.as_integer(64), i64(site)])

        branch(Scalar(emit_value("arith.index_cast", [first], ir.IndexType.get())) >= 0, trap)


def _entry(table: str, position: Scalar) -> ir.Value:
    loaded = emit_value("llvm.load", [pointer_to(global_address(table) + position * 4)], integer_type(32))
    return emit_value("arith.index_cast", [loaded], ir.IndexType.get())


def _read(place: Place) -> ir.Value:
    """A hint follows the load, at which Spike records the number for the trace."""
    loaded = emit_value("llvm.load", [pointer_to(address_of(place))], integer_type(32))
    hint: dict[str, AttributeLike] = {
        "asm_string": "slti x0, $0, 0",
        "constraints": "=r,0",
        "has_side_effects": ir.UnitAttr.get(),
    }
    marked = emit_value(
        "llvm.inline_asm", [emit_value("arith.extsi", [loaded], integer_type(64))], integer_type(64), hint
    )
    return emit_value("arith.index_cast", [marked], ir.IndexType.get())


def _undefined(like: ir.Value) -> ir.Value:
    return emit_value("llvm.mlir.poison", [], like.type)


def _rotate(vector: ir.Value, by: int, length: int, moved: int) -> ir.Value:
    tail = [i64(moved), i64(_TAIL_AGNOSTIC)]
    head = intrinsic("vslidedown", [_undefined(vector), vector, i64(by), *tail], [vector.type]).result
    return intrinsic("vslideup", [head, vector, i64(length - by), *tail], [vector.type]).result
