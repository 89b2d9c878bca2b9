"""Where the array passes of one round of a matmul find their operands and their part of the accumulator."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import batched, pairwise, product

from attrs import frozen
from mlir import ir

from togsim_ir.affine import apply_map, greatest_of, values_of
from togsim_ir.matmul import Matmul, MatmulOperand
from togsim_ir.operations import attribute
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.tables import MOST_ENTRIES, look_up
from togsim_ir.transfer import Tag

# A pass's row of the table has the part and the offset of its weights, the same of its inputs, and its accumulator's.
_WEIGHTS, _INPUTS, _ACCUMULATOR, _COLUMNS = 0, 2, 4, 5
# Comparing the offsets of more passes would take too long.
_MOST_COMPARED = 1 << 16


@frozen(eq=False)
class ArrayPasses:
    """Taking a pass's number apart costs a chain of multiplications, so a nest of several levels has a table."""

    matmul: Matmul

    def _is_cut(self, operand: MatmulOperand) -> bool:
        """Whether its passes read more than one part of its buffer."""
        place = operand.place
        is_within = place.offset.known == 0 and greatest_of(operand.start, self.matmul.passes) < place.part_elements
        return place.parts > 1 and not is_within

    def _columns(self, operand: MatmulOperand) -> Sequence[Sequence[int]]:
        offsets = values_of(operand.start, self.matmul.passes)
        if self._is_cut(operand) and operand.place.offset.known == 0 and min(offsets) >= 0:
            return list(zip(*(divmod(each, operand.place.part_elements) for each in offsets), strict=True))
        return [[0] * len(offsets), offsets]

    @cached_property
    def _table(self) -> ir.Attribute | None:
        matmul = self.matmul
        if len(matmul.passes) < 2 or matmul.pass_count * _COLUMNS > MOST_ENTRIES:
            return None
        sums = values_of(matmul.accumulator_start, matmul.passes)
        rows = zip(*self._columns(matmul.weights), *self._columns(matmul.inputs), sums, strict=True)
        entries = tuple(entry for row in rows for entry in row)
        return attribute(entries) if 0 <= min(entries) <= max(entries) < 1 << 31 else None

    def _entry(self, number: Scalar, column: int, start: ir.Attribute) -> Scalar:
        if self._table is None or number.known is not None:
            return apply_map(start, number.digits(self.matmul.passes))
        return look_up(self._table, number * _COLUMNS + column)

    def accumulator(self, number: Scalar) -> Place:
        return self.matmul.accumulator + self._entry(number, _ACCUMULATOR, self.matmul.accumulator_start)

    def weights(self, number: Scalar) -> Place:
        place = self._awaited(self.matmul.weights, _WEIGHTS, number)
        for side in self.matmul.sides[:1]:
            _wait(side.flags, self.matmul.weights, place)
        return place

    def inputs(self, number: Scalar, lanes: int) -> list[Place]:
        """Of each plane."""
        matmul, first = self.matmul, self._awaited(self.matmul.inputs, _INPUTS, number)
        parts, within = divmod(matmul.plane_stride * lanes, first.part_elements)
        places = [
            Place(first.buffer, first.part + at * parts, first.offset + at * within) for at in range(matmul.planes)
        ]
        for place in places[1:] if parts else ():
            _wait(matmul.inputs.tag.flags, matmul.inputs, place)
        for side, place in product(matmul.sides[1:], places):
            _wait(side.flags, matmul.inputs, place)
        return places

    @cached_property
    def alike_levels(self) -> tuple[int, ...]:
        """The levels of a block's passes, if those lie within one part and at the same distances in every block."""
        matmul = self.matmul
        tails = (matmul.passes[at:] for at in range(len(matmul.passes) + 1))
        levels = next((tail for tail in tails if math.prod(tail) == matmul.summed), ())
        for operand in (matmul.inputs, matmul.weights) if matmul.pass_count <= _MOST_COMPARED else ():
            blocks = list(batched(values_of(operand.start, matmul.passes), matmul.summed))
            if len({tuple(each - block[0] for each in block) for block in blocks}) > 1:
                return ()
            size = operand.place.part_elements
            if self._is_cut(operand) and (
                operand.place.offset.known != 0 or any(min(each) // size != max(each) // size for each in blocks)
            ):
                return ()
        return levels if matmul.pass_count <= _MOST_COMPARED else ()

    def are_apart(self, lanes: int) -> bool:
        """Whether each block of the accumulator is known to lie clear of the one before."""
        size = lanes * (1 + sum((run.count - 1) * abs(run.accumulator_stride) for run in self.matmul.rows))
        return self._least_gap >= size

    @cached_property
    def _least_gap(self) -> int:
        matmul = self.matmul
        starts = values_of(matmul.accumulator_start, matmul.passes) if matmul.pass_count <= _MOST_COMPARED else ()
        return min((abs(second - first) for first, second in pairwise(starts[:: matmul.summed])), default=0)

    def distance(self, operand: MatmulOperand, positions: Sequence[Scalar]) -> Scalar:
        """The elements from a block's first pass to the one at these positions of the `alike_levels`."""
        count = len(self.matmul.passes)
        at = apply_map(operand.start, [*[Scalar(0)] * (count - len(positions)), *positions])
        return at - values_of(operand.start, [1] * count)[0]

    def _awaited(self, operand: MatmulOperand, column: int, number: Scalar) -> Place:
        """Waits for the part of an operand that the pass reads, and returns the place where it starts."""
        place = operand.place + self._entry(number, column + 1, operand.start)
        if not self._is_cut(operand):
            operand.tag.wait()
            return place
        if self._table is not None and number.known is None and operand.place.offset.known == 0:
            part, offset = look_up(self._table, number * _COLUMNS + column), place.offset
        else:
            part, offset = place.offset // place.part_elements, place.offset % place.part_elements
        Tag(operand.tag.flags, operand.tag.index + part).wait()
        return Place(place.buffer, place.part + part, offset)


def _wait(flags: ir.Value, operand: MatmulOperand, place: Place) -> None:
    """On the flag that goes with this place's part of the operand."""
    Tag(flags, operand.tag.index + (place.part - operand.place.part)).wait()
