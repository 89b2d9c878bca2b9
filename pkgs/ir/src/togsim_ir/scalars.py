"""Index arithmetic for the scalar unit, folded where it is known at compile time."""

import math
import operator
from collections.abc import Callable, Sequence

from attrs import frozen
from mlir import ir

from togsim_ir.operations import constant, emit_value, index_type, integer_type, producer_of, read_int

type ScalarLike = Scalar | int

_PREDICATES: dict[Callable[[int, int], bool], int] = {operator.eq: 0, operator.lt: 2, operator.ge: 5}

# In a nest of fewer positions, no product of two overflows.
_SMALL = 1 << 28


def _wrapped(number: int, bits: int = 64) -> int:
    """What a signed register of this width holds of the number."""
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half


def _constant(value: ir.Value) -> int | None:
    producer = producer_of(value)
    return read_int(producer, "value") if producer is not None and producer.name == "arith.constant" else None


@frozen(eq=False)
class Scalar:
    """An index: a Python integer or an SSA value. `//` and `%` are for operands that are not negative.

    A constant that is added to a value stays apart as its `bias`, so that nearby addresses share all other arithmetic.
    """

    source: int | ir.Value
    bias: int = 0

    @staticmethod
    def of(value: "ScalarLike | ir.Value") -> "Scalar":
        if isinstance(value, Scalar):
            return value
        if isinstance(value, ir.Value):
            producer = producer_of(value)
            if producer is not None and (name := producer.name) == "arith.constant":
                return Scalar(read_int(producer, "value"))
            if producer is not None and name == "arith.addi" and (bias := _constant(producer.operands[1])) is not None:
                return Scalar(producer.operands[0], bias)
        return Scalar(value)

    @property
    def known(self) -> int | None:
        return self.source if isinstance(self.source, int) else None

    @property
    def value(self) -> ir.Value:
        if isinstance(self.source, int):
            return constant(index_type(), _wrapped(self.source))
        return (
            emit_value("arith.addi", [self.source, Scalar(self.bias).value], index_type()) if self.bias else self.source
        )

    def as_integer(self, bits: int) -> ir.Value:
        result = integer_type(bits)
        if isinstance(self.source, int):
            return constant(result, _wrapped(self.source, bits))
        return emit_value("arith.index_cast", [self.value], result)

    def _apply(self, name: str, fold: Callable[[int, int], int], other: ScalarLike, unit: int | None) -> "Scalar":
        other = Scalar.of(other)
        if isinstance(other.source, int):
            if isinstance(self.source, int):
                return Scalar(fold(self.source, other.source))
            if other.source == unit:
                return self
        return Scalar(emit_value(name, [self.value, other.value], index_type()))

    def _parts(self) -> tuple["Scalar", int]:
        return (Scalar(0), self.source) if isinstance(self.source, int) else (Scalar(self.source), self.bias)

    def _plus(self, number: int) -> "Scalar":
        return Scalar(self.source + number) if isinstance(self.source, int) else Scalar(self.source, self.bias + number)

    def __add__(self, other: ScalarLike) -> "Scalar":
        (left, first), (right, second) = self._parts(), Scalar.of(other)._parts()
        return (right if left.known == 0 else left._apply("arith.addi", operator.add, right, 0))._plus(first + second)

    def __sub__(self, other: ScalarLike) -> "Scalar":
        other = Scalar.of(other)
        return self._apply("arith.subi", operator.sub, other, 0) if other.known is None else self._plus(-other.known)

    def __mul__(self, factor: ScalarLike) -> "Scalar":
        if (factor := Scalar.of(factor)).known == 0 or self.known == 0:
            return Scalar(0)
        if factor.known is None:
            return self._apply("arith.muli", operator.mul, factor, 1)
        varying, bias = self._parts()
        return varying._apply("arith.muli", operator.mul, factor, 1)._plus(bias * factor.known)

    def __floordiv__(self, divisor: ScalarLike) -> "Scalar":
        return self._apply("arith.divui", operator.floordiv, divisor, 1)

    def __mod__(self, divisor: ScalarLike) -> "Scalar":
        return Scalar(0) if Scalar.of(divisor).known == 1 else self._apply("arith.remui", operator.mod, divisor, None)

    def __and__(self, other: ScalarLike) -> "Scalar":
        return self._apply("arith.andi", operator.and_, other, -1)

    def __lshift__(self, other: ScalarLike) -> "Scalar":
        return self._apply("arith.shli", operator.lshift, other, 0)

    def at_most(self, other: ScalarLike) -> "Scalar":
        return self._apply("arith.minsi", min, other, None)

    def at_least(self, other: ScalarLike) -> "Scalar":
        return self._apply("arith.maxsi", max, other, None)

    def _compare(self, relation: Callable[[int, int], bool], other: ScalarLike) -> "Condition":
        other = Scalar.of(other)
        if self.known is not None and other.known is not None:
            return Condition(relation(self.known, other.known))
        predicate = {"predicate": _PREDICATES[relation]}
        return Condition(emit_value("arith.cmpi", [self.value, other.value], integer_type(1), predicate))

    def equals(self, other: ScalarLike) -> "Condition":
        return self._compare(operator.eq, other)

    def __lt__(self, other: ScalarLike) -> "Condition":
        return self._compare(operator.lt, other)

    def __ge__(self, other: ScalarLike) -> "Condition":
        return self._compare(operator.ge, other)

    def digits(self, radices: Sequence[ScalarLike]) -> list["Scalar"]:
        """The coordinates of this position in a row-major nest of the given extents, or just past its end."""
        known = [Scalar.of(radix).known or 0 for radix in radices]
        total, rest, digits = math.prod(known), self, []
        for level in reversed(range(1, len(radices))):
            # Division takes long, and these do not wait for each other.
            above = (
                self._small_quotient(math.prod(known[level:]), 2 * total)
                if 0 < total < _SMALL
                else rest // radices[level]
            )
            digits.append(
                Scalar(0)
                if known[level] == 1
                else rest % radices[level]
                if known[level].bit_count() == 1
                else rest - above * radices[level]
            )
            rest = above
        outermost = [Scalar(0) if radix == 1 else rest for radix in known[:1]]
        return outermost + digits[::-1]

    def _small_quotient(self, divisor: int, most: int) -> "Scalar":
        """By a short multiplication, which is exact for a dividend of at most `most`."""
        if self.known is not None or divisor.bit_count() == 1:
            return self // divisor
        bits = (most * divisor).bit_length()
        return self * -(-(1 << bits) // divisor) // (1 << bits)


@frozen(eq=False)
class Condition:
    """A truth value: a Python bool or an `i1`."""

    source: bool | ir.Value

    def select(self, if_true: ScalarLike, if_false: ScalarLike) -> Scalar:
        if isinstance(self.source, bool):
            return Scalar.of(if_true if self.source else if_false)
        choices = [Scalar.of(if_true).value, Scalar.of(if_false).value]
        return Scalar(emit_value("arith.select", [self.source, *choices], index_type()))
