"""One `togsim.matmul` on output-stationary arrays.

In a round, each array makes all passes of one block of the accumulator. It holds only `sa_rows` rows of sums, so it
takes the block's rows in folds, and streams the weights again for each.
"""

from collections.abc import Sequence

from attrs import evolve, frozen

from togsim_ir.control import compute_tile, repeat, repeat_nest
from togsim_ir.matmul import RowRun, folded_level
from togsim_ir.scalars import Scalar
from togsim_isa_gemmini import COMPUTE, encode
from togsim_passes import vcix
from togsim_passes.array_program import ArrayProgram, in_parts


@frozen
class OutputStationaryProgram(ArrayProgram):
    def _feed(self, number: Scalar, arrays: int) -> None:
        runs, passes = self.matmul.rows, self._numbers(number, arrays)
        level, taken = folded_level([run.count for run in runs], self.target)
        with repeat_nest([run.count for run in runs[:level]]) as positions:
            start = sum((at * run.input_stride for at, run in zip(positions, runs, strict=False)), Scalar(0))

            def fold(first: Scalar, count: int) -> None:
                rows = evolve(runs[level], count=count), *runs[level + 1 :]
                self._fold(passes, (start + first * runs[level].input_stride) * self.target.lanes, rows)

            in_parts(runs[level].count, taken, fold)

    def _fold(self, passes: Sequence[Scalar], offset: Scalar, rows: Sequence[RowRun]) -> None:
        """Where its passes need no waits between them, they are one compute tile."""
        matmul, levels = self.matmul, self._passes.alike_levels
        with repeat(1 if levels else matmul.summed) as step:
            weights, inputs = self._operands([each + step for each in passes])
            with compute_tile():
                with self._ports.configured(), repeat_nest(levels) as positions:
                    x, w = (self._passes.distance(each, positions) for each in (matmul.inputs, matmul.weights))
                    self._push_weights([place + w for place in weights], 0)
                    self._push_inputs([[place + offset + x for place in planes] for planes in inputs], 0, rows)
                if levels or matmul.summed == 1:
                    _end_fold(len(passes))
        if not levels and matmul.summed > 1:
            with compute_tile():
                _end_fold(len(passes))


def _end_fold(arrays: int) -> None:
    for array in range(arrays):
        vcix.word(encode(COMPUTE, array=array, immediate=0))
