"""Scalable vector values that know their sign, with Python's operators."""

from __future__ import annotations

from attrs import frozen
from mlir import ir

from togsim_ir import float8, scratchpad
from togsim_ir.dtypes import memory_type, register_type
from togsim_ir.operations import emit_value
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_target import DType, Number, signed

type Operand = Vec | Number

# arith.cmpf's predicate, then arith.cmpi's for signed and for unsigned integers. Only `ne` holds for a NaN.
PREDICATES = {"eq": (1, 0, 0), "ne": (13, 1, 1), "lt": (4, 2, 6), "le": (5, 3, 7), "gt": (2, 4, 8), "ge": (3, 5, 9)}
INTEGER_OF_BYTES = {1: DType.I8, 2: DType.I16, 4: DType.I32, 8: DType.I64}


def vector_type(width: int, element: ir.Type) -> ir.Type:
    """`width` elements for every 64 bits of a register."""
    return ir.Type.parse(f"vector<[{width}]x{element}>", element.context)


def width_of(value: ir.Value) -> int:
    return int(ir.VectorType(value.type).shape[0])


@frozen(eq=False)
class Vec:
    """A whole number of rows, element i in lane i mod L. Both operands of an operator have one type."""

    value: ir.Value
    dtype: DType

    @staticmethod
    def constant(number: Number, dtype: DType, width: int) -> Vec:
        element = register_type(dtype)
        if dtype.is_float:
            scalar: ir.Attribute = ir.FloatAttr.get(element, float(number))
        else:
            scalar = ir.IntegerAttr.get(element, signed(dtype.bits_of(number), dtype.bytes))
        vector = vector_type(width, element)
        splat = ir.DenseElementsAttr.get_splat(vector, scalar)
        return Vec(emit_value("arith.constant", [], vector, {"value": splat}), dtype)

    @staticmethod
    def splat(scalar: Scalar, dtype: DType, width: int) -> Vec:
        if scalar.known is not None:
            return Vec.constant(scalar.known, dtype, width)
        vector = vector_type(width, register_type(dtype))
        return Vec(emit_value("vector.splat", [scalar.as_integer(8 * dtype.bytes)], vector), dtype)

    @staticmethod
    def iota(dtype: DType, width: int) -> Vec:
        return Vec(emit_value("llvm.intr.experimental.stepvector", [], vector_type(width, memory_type(dtype))), dtype)

    @staticmethod
    def load(place: Place, dtype: DType, width: int) -> Vec:
        """Gives a value of `dtype.computed_as`."""
        return Vec.load_as_stored(place, dtype, width).cast(dtype.computed_as)

    @staticmethod
    def load_as_stored(place: Place, dtype: DType, width: int) -> Vec:
        """Bools come as bytes."""
        loaded = scratchpad.load(place, vector_type(width, memory_type(dtype)))
        return Vec(loaded, DType.U8 if dtype is DType.BOOL else dtype)

    def store(self, place: Place, dtype: DType) -> None:
        converted = self.cast(dtype)
        scratchpad.store(place, (converted.cast(DType.U8) if dtype is DType.BOOL else converted).value)

    @property
    def width(self) -> int:
        return width_of(self.value)

    def like(self, other: Operand) -> Vec:
        return other if isinstance(other, Vec) else Vec.constant(other, self.dtype, self.width)

    def apply(self, op: str, *others: Operand) -> Vec:
        """An MLIR op whose operands and result all have this type."""
        operands = [self.value, *(self.like(other).value for other in others)]
        return Vec(emit_value(op, operands, self.value.type), self.dtype)

    def by_kind[T](self, floating: T, signed_integer: T, unsigned: T) -> T:
        return floating if self.dtype.is_float else signed_integer if self.dtype.is_signed else unsigned

    def _converted(self, op: str, dtype: DType) -> Vec:
        return Vec(emit_value(op, [self.value], vector_type(self.width, register_type(dtype))), dtype)

    def bitcast(self, dtype: DType) -> Vec:
        same = register_type(self.dtype) == register_type(dtype)
        return Vec(self.value, dtype) if same else self._converted("arith.bitcast", dtype)

    def bits(self) -> Vec:
        return self.bitcast(INTEGER_OF_BYTES[self.dtype.bytes])

    def cast(self, dtype: DType) -> Vec:
        """Converts as PyTorch does: floats truncate towards zero, and integers wrap."""
        source = self.dtype
        if source is dtype:
            return self
        if DType.F32 not in (source, dtype) and (source.computed_as is not source or dtype.computed_as is not dtype):
            return self.cast(DType.F32).cast(dtype)
        if source.is_float8 or dtype.is_float8:
            return float8.widened(self) if source.is_float8 else float8.narrowed(self, dtype)
        if dtype is DType.BOOL:
            return self.compare("ne", 0)
        if source is DType.BOOL:
            return self.select(Vec.constant(1, dtype, self.width), 0)
        if source.is_float and dtype.is_float:
            return self._converted("arith.extf" if dtype.bytes > source.bytes else "arith.truncf", dtype)
        if dtype.is_float:
            return self._converted("arith.sitofp" if source.is_signed else "arith.uitofp", dtype)
        if source.is_float:
            if dtype is DType.U64:
                return self._converted("arith.fptoui", dtype)
            wide = DType.I64 if dtype in (DType.I64, DType.U32) else DType.I32
            return self._converted("arith.fptosi", wide).cast(dtype)
        if dtype.bytes == source.bytes:
            return Vec(self.value, dtype)
        extend = "arith.extsi" if source.is_signed else "arith.extui"
        return self._converted(extend if dtype.bytes > source.bytes else "arith.trunci", dtype)

    def compare(self, relation: str, other: Operand) -> Vec:
        mask = vector_type(self.width, register_type(DType.BOOL))
        op = "arith.cmpf" if self.dtype.is_float else "arith.cmpi"
        predicate = {"predicate": self.by_kind(*PREDICATES[relation])}
        return Vec(emit_value(op, [self.value, self.like(other).value], mask, predicate), DType.BOOL)

    def select(self, if_true: Vec, if_false: Operand) -> Vec:
        operands = [self.value, if_true.value, if_true.like(if_false).value]
        return Vec(emit_value("arith.select", operands, if_true.value.type), if_true.dtype)

    def __add__(self, other: Operand) -> Vec:
        if self.dtype is DType.BOOL:
            return self | other
        return self.apply("arith.addf" if self.dtype.is_float else "arith.addi", other)

    def __sub__(self, other: Operand) -> Vec:
        return self.apply("arith.subf" if self.dtype.is_float else "arith.subi", other)

    def __mul__(self, other: Operand) -> Vec:
        return self.apply("arith.mulf" if self.dtype.is_float else "arith.muli", other)

    def __truediv__(self, other: Operand) -> Vec:
        """Integers truncate."""
        return self.apply(self.by_kind("arith.divf", "arith.divsi", "arith.divui"), other)

    def __neg__(self) -> Vec:
        return self.apply("arith.negf") if self.dtype.is_float else self.like(0) - self

    def __abs__(self) -> Vec:
        if self.dtype.is_float:
            return self.apply("math.absf")
        return self.maximum(-self) if self.dtype.is_signed else self

    def __and__(self, other: Operand) -> Vec:
        return self.apply("arith.andi", other)

    def __or__(self, other: Operand) -> Vec:
        return self.apply("arith.ori", other)

    def __xor__(self, other: Operand) -> Vec:
        return self.apply("arith.xori", other)

    def __invert__(self) -> Vec:
        return self ^ -1

    def __lshift__(self, other: Operand) -> Vec:
        return self.apply("arith.shli", other)

    def __rshift__(self, other: Operand) -> Vec:
        return self.apply("arith.shrsi" if self.dtype.is_signed else "arith.shrui", other)

    def __lt__(self, other: Operand) -> Vec:
        return self.compare("lt", other)

    def __gt__(self, other: Operand) -> Vec:
        return self.compare("gt", other)

    def __ge__(self, other: Operand) -> Vec:
        return self.compare("ge", other)

    def maximum(self, other: Operand) -> Vec:
        """A NaN wins."""
        return self.apply(self.by_kind("arith.maximumf", "arith.maxsi", "arith.maxui"), other)

    def minimum(self, other: Operand) -> Vec:
        """A NaN wins."""
        return self.apply(self.by_kind("arith.minimumf", "arith.minsi", "arith.minui"), other)
