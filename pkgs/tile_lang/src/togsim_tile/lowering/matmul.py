"""The action of the systolic arrays."""

import math
from collections.abc import Sequence

import sympy
from attrs import frozen

from togsim_ir.affine import affine_map
from togsim_ir.axis import ceil_div, round_up
from togsim_ir.matmul import Matmul, MatmulOperand, RowRun
from togsim_tile.lowering.buffers import Buffer, Here, Seen
from togsim_tile.shapes import size_of

# The most rows in one pass, which bounds what waits in an array's queues; and roughly the least that a round takes.
_MOST_ROWS, _ROUND_CYCLES = 512, 48


@frozen(eq=False)
class Multiply:
    """sums += inputs x weights. Each has its last axis on the lanes, and the one before on the rows."""

    inputs: Seen
    weights: Seen
    sums: Buffer
    depth: int
    source: str

    @property
    def buffers(self) -> Sequence[Buffer]:
        return [self.inputs.buffer, self.weights.buffer, self.sums]

    def emit(self, here: Here) -> None:
        whole, rest = divmod(self.depth, here.target.lanes)
        if whole:
            self._emit(here, 0, whole, here.target.lanes)
        if rest:
            self._emit(here, whole, 1, rest)

    def _rows(self, here: Here, weight_tiles: int, depth: int) -> tuple[int, int]:
        """Into how many runs the rows are cut, so that every array has work; and the rows of each."""
        target, repeats = here.target, here.vector.rows
        # A single row is repeated throughout a vector, and so must its result be.
        rows = repeats if self.sums.layout.row is None else size_of(self.sums.shape[-2])
        cuts = [(count, ceil_div(rows, count)) for count in range(ceil_div(rows, _MOST_ROWS), rows + 1)]
        least = max(_ROUND_CYCLES, depth // target.sa_weight_rows_per_cycle)
        return min(
            (cut for cut in cuts if math.prod(cut) <= round_up(rows, repeats)),
            key=lambda cut: ceil_div(cut[0] * weight_tiles, target.num_systolic_array_per_core) * max(cut[1], least),
        )

    def _emit(self, here: Here, first_round: int, rounds: int, depth: int) -> None:
        vector, lanes, rank = here.vector, here.target.lanes, len(self.sums.shape)
        sums, last = Seen(self.sums, tuple(range(rank))), rank - 1
        # Each level of the nest of passes: its count, and the elements that a step moves in inputs, weights and sums.
        levels = [
            (size_of(length), *(seen.pitch(axis, vector) for seen in (self.inputs, self.weights, sums)))
            for axis, length in enumerate(self.sums.shape[:-2])
        ]
        columns = ceil_div(size_of(self.sums.shape[last]), lanes)
        levels.append((columns, 0, self.weights.pitch(last, vector), sums.pitch(last, vector)))
        runs, rows = self._rows(here, rounds * math.prod(level[0] for level in levels), depth)
        a_round = self.inputs.pitch(last, vector), lanes * lanes, 0
        levels += [(runs, rows * lanes, 0, rows * lanes), (rounds, *a_round)]
        levels = [level for level in levels if level[0] > 1]
        steps = [sympy.Symbol(f"level{number}") for number in range(len(levels))]
        inputs, weights, results = (
            affine_map(
                [sympy.Add(first_round * pitch, *(step * by[n] for step, by in zip(steps, levels, strict=True)))], steps
            )
            for n, pitch in enumerate(a_round, 1)
        )
        Matmul(
            inputs=MatmulOperand(here.place(self.inputs.buffer), here.tag(self.inputs.buffer), inputs),
            weights=MatmulOperand(here.place(self.weights.buffer), here.tag(self.weights.buffer), weights),
            accumulator=here.place(self.sums),
            accumulator_start=results,
            passes=tuple(level[0] for level in levels),
            rows=(RowRun(rows, 1, 1),),
            k=depth,
        ).emit()
