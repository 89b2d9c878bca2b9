"""The software pipeline that keeps every systolic array busy during one `togsim.matmul`.

Array passes are dealt to the arrays in rounds. A round's weights and rows are pushed in one compute tile. Its results
are popped and accumulated a few rounds later, when they have crossed the array. Rounds alternate between two weight
slots.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched

from attrs import frozen

from togsim_ir import scratchpad
from togsim_ir.affine import apply_map
from togsim_ir.axis import ceil_div
from togsim_ir.control import branch, compute_tile, repeat, repeat_between, repeat_nest
from togsim_ir.dtypes import element_bytes
from togsim_ir.lanes import rows_of
from togsim_ir.matmul import Matmul, MatmulOperand
from togsim_ir.operations import emit_value, integer_type
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.transfer import Tag
from togsim_ir.vectors import vector_type
from togsim_isa_gemmini import INPUT_PUSH, WEIGHT_PUSH, ArrayType, Instruction, push_immediate
from togsim_passes import vcix
from togsim_target import Core

# Four registers of fp32: a popped vector and the accumulator rows that it joins then leave room for the next array's.
_WIDEST = 8
# How many such vectors are loaded before the first is pushed, so that one's latency hides behind the others.
_LOADED_TOGETHER = 4


@frozen
class ArrayProgram:
    """Emits the pushes, pops and accumulator updates of one matmul."""

    matmul: Matmul
    target: Core

    @property
    def _element(self) -> ArrayType:
        return vcix.ARRAY_TYPES[str(self.matmul.inputs.place.element_type)]

    def emit(self) -> None:
        arrays = self.target.num_systolic_array_per_core
        full, left = divmod(self.matmul.pass_count, arrays)
        rounds = full + (left > 0)
        round_cycles = max(self.matmul.rows_per_pass, self.matmul.k // self.target.sa_weight_rows_per_cycle)
        lag = min(rounds, 1 + ceil_div(self.target.sa_rows + self.target.sa_cols, round_cycles))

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

        with repeat(rounds + lag) as time:
            branch(time < rounds, lambda: deal(time, self._feed))
            branch(time >= lag, lambda: collect(time - lag))

    def _finish_blocks(self, number: Scalar) -> None:
        """Emits the epilogue for the accumulator blocks that this round has completed."""
        matmul, arrays = self.matmul, self.target.num_systolic_array_per_core
        if matmul.finish is not None:
            first, end = (((number + done) * arrays).at_most(matmul.pass_count) // matmul.summed for done in (0, 1))
            with repeat_between(first, end) as block:
                matmul.finish(block)

    def _coordinates(self, number: Scalar, arrays: int) -> list[list[Scalar]]:
        first = number * self.target.num_systolic_array_per_core
        return [(first + array).digits(self.matmul.passes) for array in range(arrays)]

    def _feed(self, number: Scalar, arrays: int) -> None:
        passes = self._coordinates(number, arrays)
        weights = [_wait_for_operand(self.matmul.weights, coordinates) for coordinates in passes]
        inputs = [_wait_for_operand(self.matmul.inputs, coordinates) for coordinates in passes]
        slot = number % min(2, self.target.sa_weight_buffer_depth)
        branch(
            slot.equals(0), partial(self._push_round, weights, inputs, 0), partial(self._push_round, weights, inputs, 1)
        )

    def _push_round(self, weights: Sequence[Place], inputs: Sequence[Place], slot: int) -> None:
        with compute_tile():
            head = min(self.matmul.k, rows_of(_WIDEST, self.target))
            starting = push_immediate(self._element, slot, first=True)
            self._push(WEIGHT_PUSH, starting, weights, Scalar(0), head)
            push = partial(self._push, WEIGHT_PUSH, push_immediate(self._element, slot), weights)
            self._in_vectors(self.matmul.k - head, lambda row, rows: push(row + head, rows))
            push_inputs = partial(self._push, INPUT_PUSH, push_immediate(self._element, slot), inputs)
            self._over_rows([run.input_stride for run in self.matmul.rows], push_inputs)

    def _push(self, port: Instruction, immediate: int, sources: Sequence[Place], row: Scalar, rows: int) -> None:
        lanes = self.target.lanes
        raw = vector_type(self._width(rows), integer_type(8 * element_bytes(sources[0].element_type)))
        for together in batched(enumerate(sources), _LOADED_TOGETHER):
            loaded = {array: scratchpad.load(source + row * lanes, raw, rows * lanes) for array, source in together}
            for array, vector in loaded.items():
                vcix.push(port, array, immediate, vector, rows * lanes)

    def _drain(self, number: Scalar, arrays: int) -> None:
        starts = [apply_map(self.matmul.accumulator_start, point) for point in self._coordinates(number, arrays)]
        with compute_tile():
            accumulators = [self.matmul.accumulator + start for start in starts]
            self._over_rows([run.accumulator_stride for run in self.matmul.rows], partial(self._pop, accumulators))

    def _pop(self, accumulators: Sequence[Place], row: Scalar, rows: int) -> None:
        vector = vector_type(self._width(rows), self.matmul.accumulator.element_type)
        add = "arith.addi" if self._element is ArrayType.I8 else "arith.addf"
        length = rows * self.target.lanes
        sharing = math.gcd(self.matmul.summed, self.target.num_systolic_array_per_core)
        # Arrays that are known to add to the same rows do so in a register. Others may too, so they take turns.
        for arrays in batched(range(len(accumulators)), sharing):
            place = accumulators[arrays[0]] + row * self.target.lanes
            total = scratchpad.load(place, vector, length)
            for array in arrays:
                total = emit_value(add, [total, vcix.pop(array, self._element, vector, length)], vector)
            scratchpad.store(place, total, length)

    def _over_rows(self, strides: Sequence[int], action: Callable[[Scalar, int], None]) -> None:
        *outer, inner = self.matmul.rows
        with repeat_nest([run.count for run in outer]) as positions:
            start = sum((position * stride for position, stride in zip(positions, strides, strict=False)), Scalar(0))
            self._in_vectors(inner.count, lambda row, rows: action(start + row, rows))

    def _in_vectors(self, rows: int, action: Callable[[Scalar, int], None]) -> None:
        """Calls `action(first row, rows)` for each vector's worth."""
        most = rows_of(_WIDEST, self.target)
        whole, rest = divmod(rows, most)
        if whole:
            with repeat(whole) as number:
                action(number * most, most)
        if rest:
            action(Scalar(whole * most), rest)

    def _width(self, rows: int) -> int:
        return next(width for width in (1, 2, 4, _WIDEST) if rows_of(width, self.target) >= rows)


def _wait_for_operand(operand: MatmulOperand, coordinates: Sequence[Scalar]) -> Place:
    """Waits for the part of an operand that an array pass reads, and returns the place where it starts."""
    place = operand.place + apply_map(operand.start, coordinates)
    Tag(operand.tag.flags, operand.tag.index + place.offset // place.part_elements).wait()
    return place.normalized()
