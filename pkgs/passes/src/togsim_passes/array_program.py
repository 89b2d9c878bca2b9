"""The software pipeline that keeps every systolic array busy during one `togsim.matmul`.

Array passes are dealt to the arrays in rounds. A round's weights and rows are pushed in one compute tile. Its results
are popped and accumulated a few rounds later, when they have crossed the array. Rounds alternate between two weight
slots.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import batched

from attrs import frozen
from mlir import ir

from togsim_ir import scratchpad
from togsim_ir.axis import ceil_div
from togsim_ir.control import branch, compute_tile, repeat, repeat_between, repeat_nest
from togsim_ir.lanes import rows_of
from togsim_ir.matmul import Matmul, RowRun
from togsim_ir.operations import emit_value, integer_type
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.vectors import vector_type
from togsim_isa_gemmini import ArrayType
from togsim_passes import vcix
from togsim_passes.array_passes import ArrayPasses
from togsim_passes.array_ports import Ports, Stream
from togsim_target import Core

# Four registers of fp32: a popped vector and the accumulator rows that it joins then leave room for the next array's.
_WIDEST = 8
# Vectors are loaded or popped together, so that one's latency hides behind the others. So many fit the registers.
_REGISTERS, _MOST_TOGETHER = 24, 8
_POPPED_ARRAYS, _LOADED_EARLY = 4, 2

# Each is a first row, and how many rows follow from there.
type Vectors = Sequence[tuple[Scalar, int]]


@frozen
class ArrayProgram:
    """Emits the pushes, pops and accumulator updates of one matmul, for weight-stationary arrays."""

    matmul: Matmul
    target: Core

    @cached_property
    def _ports(self) -> Ports:
        return Ports(self.matmul, self.target)

    def emit(self) -> None:
        arrays = self.target.num_systolic_array_per_core
        full, left = divmod(self.matmul.pass_count // self._turn, arrays)
        rounds, lag = self.matmul.rounds(self.target), self.matmul.lag(self.target)
        first, end = self.matmul.steps or (Scalar(0), Scalar(rounds + lag))

        def deal(number: Scalar, action: Callable[[Scalar, int], None]) -> None:
            last = partial(action, Scalar(full), left)
            if full and left:
                branch(number < full, partial(action, number, arrays), last)
            elif full:
                action(Scalar(0) if full == 1 else number, arrays)
            else:
                last()

        def collect(number: Scalar) -> None:
            deal(number, self._drain)
            self._finish_blocks(number)

        first, end = (first.at_least(0), end.at_most(rounds + lag))
        with repeat_between(first, end) as time:
            if (first.known or 0) < rounds:
                branch(time < rounds, lambda: deal(time, self._feed))
            if end.known is None or end.known > lag:
                branch(time >= lag, lambda: collect(time - lag))

    def _finish_blocks(self, number: Scalar) -> None:
        """Emits the epilogue for the accumulator blocks that this round has completed."""
        matmul, passes = self.matmul, self.target.num_systolic_array_per_core * self._turn
        if matmul.finish is not None:
            first, end = (((number + done) * passes).at_most(matmul.pass_count) // matmul.summed for done in (0, 1))
            with repeat_between(first, end) as block:
                matmul.finish(block)

    @cached_property
    def _passes(self) -> ArrayPasses:
        return ArrayPasses(self.matmul)

    @property
    def _turn(self) -> int:
        return self.matmul.passes_per_turn(self.target)

    def _numbers(self, number: Scalar, arrays: int, step: int = 1) -> list[Scalar]:
        """Of each array's first pass in a round."""
        first = number * self.target.num_systolic_array_per_core
        return [(first + array) * self._turn for array in range(0, arrays, step)]

    def _feed(self, number: Scalar, arrays: int) -> None:
        operands = self._operands(self._numbers(number, arrays))
        slot = number % min(2, self.target.sa_weight_buffer_depth)
        branch(slot.equals(0), partial(self._push_round, *operands, 0), partial(self._push_round, *operands, 1))

    def _operands(self, passes: Sequence[Scalar]) -> tuple[list[Place], list[list[Place]]]:
        """Waits for them."""
        return list(map(self._passes.weights, passes)), [
            self._passes.inputs(each, self.target.lanes) for each in passes
        ]

    def _push_round(self, weights: Sequence[Place], inputs: Sequence[Sequence[Place]], slot: int) -> None:
        with compute_tile(), self._ports.configured():
            self._push_weights(weights, slot)
            self._push_inputs(inputs, slot, self.matmul.rows)

    def _push_weights(self, weights: Sequence[Place], slot: int) -> None:
        for rows, heads, tails in self._ports.weight_streams(weights, slot):
            head = min(rows, rows_of(_WIDEST, self.target))
            self._push(heads, [(Scalar(0), head)])
            together = self._together(rows, tails[0].bits, len(tails))
            self._in_vectors(Scalar(head), rows - head, together, partial(self._push, tails))

    def _push_inputs(self, inputs: Sequence[Sequence[Place]], slot: int, rows: Sequence[RowRun]) -> None:
        streams = self._ports.input_streams(inputs, slot)
        together = self._together(rows[-1].count, streams[-1].bits, len(streams))
        self._over_rows(rows, [run.input_stride for run in rows], together, partial(self._push, streams))

    def _push(self, streams: Sequence[Stream], vectors: Vectors) -> None:
        lanes = self.target.lanes
        pushes = [(stream, stream.source + row * lanes, rows) for row, rows in vectors for stream in streams]
        for some in batched(pushes, self._together(vectors[0][1], streams[-1].bits, 1)):
            loaded = [
                scratchpad.load(place, vector_type(self._width(rows), integer_type(stream.bits)), rows * lanes)
                for stream, place, rows in some
            ]
            for (stream, _, rows), vector in zip(some, loaded, strict=True):
                vcix.push(stream.port, stream.array, stream.immediate, vector, self._length(rows))

    def _drain(self, number: Scalar, arrays: int) -> None:
        # Arrays that are known to add to the same rows do so in a register. Others may too, so they take turns.
        sharing = math.gcd(self.matmul.summed // self._turn, self.target.num_systolic_array_per_core)
        accumulators = list(map(self._passes.accumulator, self._numbers(number, arrays, sharing)))
        together = self._together(self.matmul.rows[-1].count, 32, min(arrays, _POPPED_ARRAYS) + 1)
        with compute_tile():
            pop = partial(self._pop, accumulators, sharing)
            self._over_rows(self.matmul.rows, [run.accumulator_stride for run in self.matmul.rows], together, pop)

    def _pop(self, accumulators: Sequence[Place], sharing: int, vectors: Vectors) -> None:
        lanes, add = self.target.lanes, "arith.addi" if self._ports.results is ArrayType.I8 else "arith.addf"
        types = [vector_type(self._width(rows), self.matmul.accumulator.element_type) for _, rows in vectors]

        def places(number: int) -> list[tuple[Place, int]]:
            return [(accumulators[number] + row * lanes, rows * lanes) for row, rows in vectors]

        def so_far(number: int) -> list[ir.Value]:
            pairs = () if self.matmul.overwrites else zip(places(number), types, strict=True)
            return [scratchpad.load(place, kind, length) for (place, length), kind in pairs]

        # Loads ahead of the pops hide their latency. A later one may have to follow a store to the same block.
        early = _LOADED_EARLY if sharing * self._turn == self.matmul.summed and self._passes.are_apart(lanes) else 1
        totals = {number: so_far(number) for number in range(min(early, len(accumulators)))}
        for arrays in batched(range(len(accumulators) * sharing), _POPPED_ARRAYS):
            popped = [
                [vcix.pop(array, self._ports.results, kind, self._length(rows)) for array in arrays]
                for (_, rows), kind in zip(vectors, types, strict=True)
            ]
            results = dict(zip(arrays, zip(*popped, strict=True), strict=True))
            # Blocks that are loaded take their steps side by side.
            for array in sorted(arrays, key=lambda array: array % sharing if array < early * sharing else array):
                number = array // sharing
                before = totals[number] if number in totals else so_far(number)
                sums = [emit_value(add, pair, pair[0].type) for pair in zip(before, results[array], strict=False)]
                totals[number] = sums or list(results[array])
                if (array + 1) % sharing == 0:
                    for (place, length), total in zip(places(number), totals[number], strict=True):
                        scratchpad.store(place, total, length)

    def _together(self, rows: int, bits: int, arrays: int) -> int:
        """How many vectors of a run of rows can be in the registers at once, for each of so many arrays."""
        registers = max(1, self._width(min(rows, rows_of(_WIDEST, self.target))) * bits // 64)
        return max(1, min(_MOST_TOGETHER, _REGISTERS // registers) // arrays)

    def _over_rows(
        self, rows: Sequence[RowRun], strides: Sequence[int], together: int, action: Callable[[Vectors], None]
    ) -> None:
        """Takes several short runs at a time, or several vectors of a long one."""
        *outer, inner = rows
        most = rows_of(_WIDEST, self.target)
        runs = together // ceil_div(inner.count, most) if outer else 0
        looped = outer[:-1] if runs > 1 else outer
        with repeat_nest([run.count for run in looped]) as positions:
            start = sum((position * stride for position, stride in zip(positions, strides, strict=False)), Scalar(0))
            if runs <= 1:
                self._in_vectors(start, inner.count, together, action)
                return

            def take(first: Scalar, count: int) -> None:
                origin = start + first * strides[-2]
                action(
                    [
                        (origin + (run * strides[-2] + row), min(most, inner.count - row))
                        for run in range(count)
                        for row in range(0, inner.count, most)
                    ]
                )

            in_parts(outer[-1].count, runs, take)

    def _in_vectors(self, start: Scalar, rows: int, together: int, action: Callable[[Vectors], None]) -> None:
        most = rows_of(_WIDEST, self.target)

        def take(first: Scalar, count: int) -> None:
            origin = start + first
            action([(origin + row, min(most, count - row)) for row in range(0, count, most)])

        in_parts(rows, most * together, take)

    def _length(self, rows: int) -> int:
        return vcix.WHOLE if rows == rows_of(self._width(rows), self.target) else rows * self.target.lanes

    def _width(self, rows: int) -> int:
        return next(width for width in (1, 2, 4, _WIDEST) if rows_of(width, self.target) >= rows)


def in_parts(count: int, size: int, action: Callable[[Scalar, int], None]) -> None:
    """Calls `action(first, count)` in a loop over the whole parts, and once more for what is left."""
    whole, rest = divmod(count, size)
    if whole:
        with repeat(whole) as number:
            action(number * size, size)
    if rest:
        action(Scalar(whole * size), rest)
