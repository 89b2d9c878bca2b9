"""The action of the systolic arrays."""

import math
from collections.abc import Sequence

import sympy
from attrs import frozen

from togsim_cost_model.cost import Cost
from togsim_ir.affine import affine_map
from togsim_ir.axis import ceil_div, round_up
from togsim_ir.matmul import Matmul, MatmulOperand, RowRun
from togsim_ir.matmul_format import MatmulFormat
from togsim_loops.emission import Emission
from togsim_loops.geometry import axis_name
from togsim_loops.priming import emit_priming, first_step
from togsim_target import CompilerTarget
from togsim_tile.lowering.buffers import Buffer, Placement, Seen
from togsim_tile.lowering.layout import dims_of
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

    @property
    def format(self) -> MatmulFormat:
        return MatmulFormat(self.inputs.buffer.dtype, self.weights.buffer.dtype)

    def lowered(self, placement: Placement) -> "Products":
        active = placement.vectors.active_lanes
        whole, rest = divmod(self.depth, active)
        runs = [(0, whole, active)] * bool(whole) + [(whole, 1, rest)] * bool(rest)
        return Products([Passes(self, placement, *run) for run in runs])


@frozen(eq=False)
class Passes:
    """The array passes for `count` blocks of K from the `first` on, each of this `depth`."""

    work: Multiply
    placement: Placement
    first: int
    count: int
    depth: int

    def _pitches(self, axis: int) -> list[int]:
        """The elements from one vector to the next along an axis, in the inputs, the weights and the sums."""
        work, pitches = self.work, []
        for seen in (work.inputs, work.weights, Seen(work.sums, tuple(range(len(work.sums.shape))))):
            tile, own = self.placement.tile(seen.buffer), dict(zip(seen.axes, dims_of(seen.buffer.shape), strict=True))
            pitches.append(tile.slot_strides[axis_name(own[axis])] * tile.lanes if axis in own else 0)
        return pitches

    @property
    def _planes(self) -> int:
        most = self.work.format.most_planes(self.placement.target)
        return next(count for count in range(most, 0, -1) if self.count % count == 0)

    def _round_cycles(self, rows: int) -> float:
        """For each pass. The verifier refuses a type that has no rate."""
        kind, target = self.work.format, self.placement.target
        rate = kind.rate(target) if kind.cell_type(target) else 1
        if target.is_output_stationary:
            crossing = (target.sa_rows + target.sa_cols) / self.count
            return max(_ROUND_CYCLES, ceil_div(rows, target.sa_rows) * (self.depth / rate + crossing))
        return max(_ROUND_CYCLES, self._planes * max(rows / rate, self.depth // kind.loading_rate(target)))

    def _rows(self, weight_tiles: int) -> tuple[int, int]:
        """Into how many runs the rows are cut, so that every array has work; and the rows of each."""
        arrays, repeats = self.placement.target.num_systolic_array_per_core, self.placement.vectors.shape.rows
        # A single row is repeated throughout a vector, and so must its result be.
        rows = repeats if self.work.sums.layout.row is None else size_of(self.work.sums.shape[-2])
        cuts = [(count, ceil_div(rows, count)) for count in range(ceil_div(rows, _MOST_ROWS), rows + 1)]
        return min(
            (cut for cut in cuts if math.prod(cut) <= round_up(rows, repeats)),
            key=lambda cut: ceil_div(cut[0] * weight_tiles, arrays) * self._round_cycles(cut[1]),
        )

    def _nest(self) -> tuple[list[tuple[int, ...]], int]:
        """Each level's count and the elements that a step of it moves in the three buffers; and the rows of a pass."""
        shape, lanes, active = self.work.sums.shape, self.placement.target.lanes, self.placement.vectors.active_lanes
        levels = [(size_of(length), *self._pitches(axis)) for axis, length in enumerate(shape[:-2])]
        along_k, *along_n = self._pitches(len(shape) - 1)
        levels.append((ceil_div(size_of(shape[-1]), active), 0, *along_n))
        planes = self._planes
        dealt = 1 if self.placement.target.is_output_stationary else self.count // planes
        runs, rows = self._rows(dealt * math.prod(level[0] for level in levels))
        return [
            *levels,
            (runs, rows * lanes, 0, rows * lanes),
            (self.count // planes, along_k * planes, active * lanes * planes, 0),
        ], rows

    def cost(self, target: CompilerTarget) -> Cost:
        levels, rows = self._nest()
        rounds = ceil_div(math.prod(level[0] for level in levels), target.num_systolic_array_per_core)
        return Cost(rounds * self._round_cycles(rows) + target.sa_rows + target.sa_cols)

    def op(self, here: Emission) -> Matmul:
        nest, rows = self._nest()
        levels = [level for level in nest if level[0] > 1]
        steps = [sympy.Symbol(f"level{number}") for number in range(len(levels))]
        first_input, first_weight, first_sum = (
            affine_map(
                [sympy.Add(self.first * pitch, *(step * by[n] for step, by in zip(steps, levels, strict=True)))], steps
            )
            for n, pitch in enumerate(nest[-1][1:], 1)
        )
        inputs, weights, sums = map(self.placement.spad, self.work.buffers)
        return Matmul(
            inputs=MatmulOperand(here.place(inputs), here.tag(inputs), first_input),
            weights=MatmulOperand(here.place(weights), here.tag(weights), first_weight),
            accumulator=here.place(sums),
            accumulator_start=first_sum,
            passes=tuple(level[0] for level in levels),
            rows=(RowRun(rows, 1, 1),),
            k=self.depth,
            summed=self.count // self._planes,
            format=self.work.format,
            planes=self._planes,
            plane_stride=nest[-1][1] // self._planes // self.placement.target.lanes,
        )


@frozen(eq=False)
class Products:
    """The whole blocks of K, and then what is left of it. A single run that `primes` begins the next trip's too."""

    runs: Sequence[Passes]
    primes: bool = False

    def cost(self, target: CompilerTarget) -> Cost:
        return Cost.total(run.cost(target) for run in self.runs)

    def emit(self, here: Emission) -> None:
        for run in self.runs:
            matmul, target = run.op(here), run.placement.target
            if self.primes:
                emit_priming(matmul, first_step(matmul, here, target), run.op, here, target)
            else:
                matmul.emit()
