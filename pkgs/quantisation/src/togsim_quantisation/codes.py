"""Tells by its values, and not by its spelling, whether an expression reads a byte in a format that the arrays take."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from attrs import evolve, frozen

from togsim_graph_ir import (
    Cast,
    Checked,
    Dim,
    Expr,
    Load,
    apply,
    bitcast,
    bounds,
    cast,
    const,
    intern,
    linear,
    load,
    postorder,
    true,
)
from togsim_quantisation.evaluation import Values, numbers_of, range_of, table_of
from togsim_target import DType

_E2M1 = (0, 0.5, 1, 1.5, 2, 3, 4, 6)
_NIBBLES: Mapping[DType, tuple[float, ...]] = {
    DType.U4X2: tuple(range(16)),
    DType.I4X2: (*range(8), *range(-8, 0)),
    DType.E2M1X2: (*_E2M1, *(-each for each in _E2M1)),
}
_BYTES = (DType.I8, DType.U8, DType.E4M3, DType.E5M2, DType.E8M0)
_MOST_ENTRIES = 16


def _formats(pairs: bool) -> Iterator[tuple[DType, bool, Values]]:
    """Each with whether its high bits come first, and its table."""
    byte = np.arange(256, dtype=np.uint8)
    for dtype in _NIBBLES if pairs else ():
        table = np.array(_NIBBLES[dtype], np.float64)[np.stack([byte & 15, byte >> 4])]
        yield from ((dtype, False, table), (dtype, True, table[::-1]))
    for dtype in () if pairs else _BYTES:
        yield dtype, False, numbers_of(byte, dtype).astype(np.float64)[None]


@frozen
class Code:
    """The expression is the number of this type in the `byte`, plus an `offset`. A pair's is the one at its `place`."""

    byte: Load
    dtype: DType
    place: Dim | None
    high_first: bool
    offset: int

    @staticmethod
    def of(node: Expr, constants: Mapping[str, bytes | None]) -> "Code | None":
        def is_data(each: Expr) -> bool:
            return isinstance(each, Load) and not (constants.get(each.buffer) and _is_table(each))

        loads = [each for each in postorder([node], is_data) if isinstance(each, Load) and is_data(each)]
        if (
            len(loads) != 1
            or loads[0].stored.bytes != 1
            or loads[0].stored is DType.BOOL
            or loads[0].guard is not true()
        ):
            return None
        byte, (*places,) = loads[0], node.dims - loads[0].dims
        if [place.extent for place in places] not in ([], [2]):
            return None
        place = places[0] if places else None
        if (table := table_of(node, byte, place, constants)) is None:
            return None
        for dtype, high_first, numbers in _formats(bool(place)):
            offset = 0 if dtype.is_float or dtype is DType.E2M1X2 else table[0, 0]
            if float(offset).is_integer() and np.array_equal(table, numbers + offset, equal_nan=True):
                stored = DType.U8 if place else dtype
                return Code(
                    intern(evolve(byte, dtype=stored.computed_as, stored=stored)), dtype, place, high_first, int(offset)
                )
        return None

    @property
    def number(self) -> Expr:
        """In few instructions, and without the offset."""
        if self.place is None:
            return self.byte
        raising = linear([(self.place, 15)], 1) if self.high_first else linear([(self.place, -15)], 16)
        top = apply("mul", self.byte, cast(raising, DType.U8))
        if self.dtype is DType.U4X2:
            return apply("shift_right", top, const(4, DType.U8))
        if self.dtype is DType.I4X2:
            return apply("shift_right", cast(top, DType.I8), const(4, DType.I8))
        # It is an fp16 with its fields moved down, whose exponent's bias is 14 less.
        moved = apply("shift_left", cast(cast(top, DType.I8), DType.I16), const(5, DType.I16))
        half = bitcast(apply("and", moved, const(0x8E00, DType.I16)), DType.I16, DType.F16)
        return apply("mul", half, const(2**14, DType.F32))


def _is_table(node: Load) -> bool:
    """Whether it looks a constant up by data, or by no more than the place in a word."""
    return bounds(node.index) is None or math.prod(dim.extent for dim in node.dims) <= 2


def without_lookup(node: Expr, constants: Mapping[str, bytes | None]) -> Expr:
    """A gather from a table of a few entries, as NF4 has, becomes a tree of selects."""
    if not isinstance(node, Load) or node.index.terms or len(node.index.operands) != 1 or node.guard is not true():
        return node
    (index,), (stride,), contents = node.index.operands, node.index.factors, constants.get(node.buffer)
    if not isinstance(index, Checked) or index.bound > _MOST_ENTRIES or index.operands[0].dtype.is_float:
        return node
    low, high = range_of(index.operands[0])
    if low < 0 or high >= index.bound:
        return node
    positions = [node.index.constant + stride * entry for entry in range(high + 1)]
    if contents:
        numbers = numbers_of(np.frombuffer(contents, f"u{node.stored.bytes}"), node.stored)
        choices = [const(numbers[at].item(), node.stored) for at in positions]
    else:
        choices = [load(node.buffer, node.stored, linear([], at)) for at in positions]
    entry, bit = cast(_before_widening(index.operands[0]), DType.U8), 1
    while len(choices) > 1:
        is_set = apply("ne", apply("and", entry, const(bit, DType.U8)), const(0, DType.U8))
        odd, even = choices[1::2], choices[::2]
        choices, bit = (
            [*(apply("where", is_set, *pair) for pair in zip(odd, even, strict=False)), *even[len(odd) :]],
            2 * bit,
        )
    return choices[0]


def _before_widening(index: Expr) -> Expr:
    """The same low byte, in fewer instructions."""
    while isinstance(index, Cast) and not (
        index.bitwise or index.source.is_float or DType.BOOL in (index.source, index.to)
    ):
        index = index.operands[0]
    return index
