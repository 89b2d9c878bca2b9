"""Lowers the togsim ops that the vector unit runs."""

from attrs import frozen
from mlir import ir

from togsim_ir.control import branch
from togsim_ir.dtypes import element_bytes
from togsim_ir.lanes import CHECK, ROTATE, SHUFFLE, rows_of
from togsim_ir.operations import AttributeLike, emit, emit_value, integer_type, integers_of, operands_of, read_int
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import LOAD, READ, STORE, Access, Place
from togsim_ir.tables import LOOKUP
from togsim_ir.vectors import Vec
from togsim_passes.base import OpsByName, Pass, replacing
from togsim_passes.llvm_ops import address_of, assembly, declare_words, global_address, i64, intrinsic, pointer_to
from togsim_passes.vcix import WHOLE
from togsim_target import DType

_TAIL_AGNOSTIC = 1


@frozen
class LowerVectorOps(Pass):
    """Afterwards loads, stores, lookups, lane moves and index checks are LLVM's ops and RVV intrinsics."""

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        for op in replacing(ops[LOAD]):
            op.result.replace_all_uses_with(self._access("load", Access.read(op), op.result.type).result)
        for op in replacing(ops[STORE]):
            access = Access.read(op)
            assert access.stored is not None
            self._access("store", access, access.stored.type)
        for op in replacing(ops[READ]):
            op.result.replace_all_uses_with(_read(Place.take(iter(operands_of(op)))))
        tables: dict[ir.Attribute, str] = {}
        for op in replacing(ops[LOOKUP]):
            if (table := op.attributes["table"]) not in tables:
                tables[table] = f"table_{len(ops['llvm.mlir.global']) + len(tables)}"
                declare_words(module, tables[table], integers_of(table), constant=True)
            op.result.replace_all_uses_with(_entry(tables[table], Scalar.of(op.operands[0])))
        for op in replacing(ops[ROTATE]):
            length = read_int(op, "length")
            moved = WHOLE if length == self._length(op.result.type) else length
            op.result.replace_all_uses_with(_rotate(op.operands[0], read_int(op, "by"), length, moved))
        for op in replacing(ops[SHUFFLE]):
            vector, sources = operands_of(op)
            operands = [_undefined(vector), vector, sources, i64(WHOLE)]
            op.result.replace_all_uses_with(intrinsic("vrgatherei16.vv", operands, [vector.type]).result)
        for op in replacing(ops[CHECK]):
            failed, indices, *bound = operands_of(op)
            self._check(failed, indices, Scalar(bound[0] if bound else read_int(op, "bound")), read_int(op, "site"))

    def _length(self, vector: ir.Type) -> int:
        return rows_of(int(ir.VectorType(vector).shape[0]), self.target) * self.target.lanes

    def _access(self, verb: str, access: Access, vector: ir.Type) -> ir.Operation:
        operands = [*([] if access.stored is None else [access.stored]), pointer_to(address_of(access.place))]
        results = [vector] if access.stored is None else []
        if access.length in (None, self._length(vector)):
            return emit(f"llvm.{verb}", operands, results, {"alignment": element_bytes(access.place.element_type)})
        # A plain scalable access moves whole registers, whatever vl is.
        everything = Vec.constant(True, DType.BOOL, int(ir.VectorType(vector).shape[0])).value
        return emit(
            f"llvm.intr.vp.{verb}", [*operands, everything, Scalar.of(access.length or 0).as_integer(32)], results
        )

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
