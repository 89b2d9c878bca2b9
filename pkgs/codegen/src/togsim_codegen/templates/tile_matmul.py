"""The action that multiplies one tile of inputs by one tile of weights on the arrays."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property

import sympy
from attrs import frozen

from togsim_codegen.templates.windows import Patch
from togsim_cost_model.cost import Cost
from togsim_ir import Loop
from togsim_ir.affine import affine_map
from togsim_ir.axis import ceil_div
from togsim_ir.lanes import rows_of
from togsim_ir.matmul import Matmul, MatmulOperand, RowRun, SideBuffer, folded_level
from togsim_ir.matmul_format import MatmulFormat
from togsim_ir.scalars import Scalar
from togsim_ir.tables import MOST_ENTRIES
from togsim_loops.emission import Emission, ScratchpadBuffer
from togsim_target import BLOCK_SCALED, CompilerTarget

# The most rows in one pass, which bounds what waits in an array's queues.
MOST_ROWS = 512
# Cycles of the scalar unit for each round, and for each of its arrays.
_ROUND_CYCLES, _ARRAY_CYCLES = 30, 5
# Beyond so many passes, a matmul has no table of their places, and each array's take so many cycles to work out.
_MOST_TABLED, _UNTABLED_CYCLES = MOST_ENTRIES // 5, 18
# Cycles from the start of a push of weights until the array could take them at its own rate.
_WEIGHT_DELAY = 4
# The core has other work too, such as an epilogue, so its time counts for this much even where it is hidden.
_FEEDING_WEIGHT = 0.3


@frozen
class Level:
    """One level of the nest of passes, and the slots that a step of it moves in each buffer."""

    count: int
    inputs: int
    weights: int
    accumulator: int


@frozen
class Cut:
    """The rows of a tile as passes: windows before `window` go a position at a time, and that one `rows` at a time.

    The vector unit spends `feeding` of the `cycles` on pushes and pops.
    """

    window: int
    rows: int
    cycles: float
    feeding: float
    rounds: int
    round_cycles: float


def _cuts(sizes: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    for window, size in enumerate(sizes):
        room = MOST_ROWS // math.prod(sizes[window + 1 :])
        yield from ((window, rows) for rows in range(min(size, room), 0, -1) if size % rows == 0)


@frozen(cache_hash=True)
class PassShape:
    """An array pass covers so many `planes` of `k` positions of K."""

    format: MatmulFormat
    k: int
    planes: int

    def weight_pushes(self, target: CompilerTarget) -> float:
        """The core's cycles for them, on all arrays."""
        depth, most = self.k * self.planes, rows_of(8, target)
        side = ceil_div(depth // self.format.side_step, most) * _push_cycles(1, target) if self.format.side else 0
        return ceil_div(depth // self.format.weight_step, most) * _push_cycles(self.format.weights.bytes, target) + side

    def input_pushes(self, rows: int, run: int, target: CompilerTarget) -> float:
        vectors, share = _vectors(rows, run, target)
        push = _push_cycles(self.format.inputs.bytes, target) * (2 if self.format.side in BLOCK_SCALED else 1)
        return vectors * push * max(share, 0.6) * self.planes


def _push_cycles(element_bytes: int, target: CompilerTarget) -> float:
    """Loads go together."""
    return max(element_bytes, target.num_systolic_array_per_core * (element_bytes / 4 + 0.6))


def _vectors(rows: int, run: int, target: CompilerTarget) -> tuple[float, float]:
    """How many there are in so many rows, and how wide they are beside the widest."""
    most = rows_of(8, target)
    return rows / run * ceil_div(run, most), min(1, 2.0 ** math.ceil(math.log2(max(run, most / 4) / most)))


def _round_cycles(rows: int, run: int, turns: int, target: CompilerTarget) -> float:
    """The core's time for one round, without its pushes. The pops of short runs go together."""
    arrays, (vectors, share) = target.num_systolic_array_per_core, _vectors(rows, run, target)
    return _ROUND_CYCLES + arrays * _ARRAY_CYCLES + vectors * (5 + arrays + 3 * turns) * max(share, 0.35)


@cache
def best_cut(sizes: tuple[int, ...], blocks: int, summed: int, shape: PassShape, target: CompilerTarget) -> Cut:
    """Each row meets `summed` tiles of weights for each of so many `blocks` of the accumulator."""
    arrays, rate = target.num_systolic_array_per_core, shape.format.rate(target)
    loading, weights = shape.k * shape.planes / shape.format.loading_rate(target), shape.weight_pushes(target)

    def weight_stationary(window: int, taken: int) -> Cut:
        rows = taken * math.prod(sizes[window + 1 :])
        rounds, busy = ceil_div(blocks * summed * math.prod(sizes) // rows, arrays), rows * shape.planes / rate
        streaming = max(busy, loading + _WEIGHT_DELAY) if target.sa_weight_buffer_depth > 1 else busy + loading
        streaming, run = max(streaming, busy + target.sa_switch_cycles), min(rows, sizes[-1])
        feeding = weights + shape.input_pushes(rows, run, target)
        feeding += _round_cycles(rows, run, arrays // math.gcd(summed, arrays), target)
        feeding += arrays * _UNTABLED_CYCLES * (rounds * arrays > _MOST_TABLED)
        # The first round's pushes and the last one's pops overlap nothing else.
        cycles = max(rounds * streaming + min(loading, feeding), rounds * feeding + min(streaming, loading + busy / 2))
        return Cut(window, taken, cycles, rounds * feeding, rounds, streaming)

    def output_stationary(window: int, taken: int) -> Cut:
        counts = taken, *sizes[window + 1 :]
        rows, (level, each) = math.prod(counts), folded_level(counts, target)
        rounds = ceil_div(blocks * math.prod(sizes) // rows, arrays)
        folds, run = math.prod(counts[:level]) * ceil_div(counts[level], each), min(rows, sizes[-1])
        streaming = folds * (summed * shape.k / rate + target.sa_rows + target.sa_cols - 2)
        feeding = summed * (
            folds * (weights + _ARRAY_CYCLES) + shape.input_pushes(rows, min(run, target.sa_rows), target)
        )
        feeding += folds * _ROUND_CYCLES + _round_cycles(rows, run, arrays, target)
        return Cut(
            window, taken, rounds * max(streaming, feeding) - target.sa_cols, rounds * feeding, rounds, streaming
        )

    timed = output_stationary if target.is_output_stationary else weight_stationary
    return min((timed(*cut) for cut in _cuts(sizes)), key=lambda cut: cut.cycles + _FEEDING_WEIGHT * cut.feeding)


@frozen(eq=False)
class TileMatmul:
    """`outer` levels pick the batch and N, and `inner` ones K. Filter positions are innermost.

    `within` says how far into a held operand each loop's position is. If the tile `is_whole`, no other adds to its
    accumulator.
    """

    patch: Patch
    inputs: ScratchpadBuffer
    weights: ScratchpadBuffer
    accumulator: ScratchpadBuffer
    outer: Sequence[Level]
    inner: Sequence[Level]
    shape: PassShape
    within: Mapping[ScratchpadBuffer, Mapping[Loop, int]]
    is_whole: bool
    target: CompilerTarget
    sides: Sequence[ScratchpadBuffer] = ()

    @property
    def _filter_sizes(self) -> list[int]:
        filter_positions = [slide.filter_loop.tile for slide in self.patch.slides]
        return [*filter_positions[:-1], 1] if self.patch.folded else filter_positions

    @cached_property
    def summed(self) -> int:
        return math.prod(level.count for level in self.inner) * math.prod(self._filter_sizes)

    @property
    def overwrites(self) -> bool:
        """Whether the accumulator needs no clearing, since each block is summed in registers."""
        target = self.target
        return self.is_whole and (target.is_output_stationary or target.num_systolic_array_per_core % self.summed == 0)

    @cached_property
    def cut(self) -> Cut:
        sizes, blocks = tuple(slide.size for slide in self.patch.slides), math.prod(level.count for level in self.outer)
        return best_cut(sizes, blocks, self.summed, self.shape, self.target)

    def cost(self, target: CompilerTarget) -> Cost:
        return Cost(self.cut.cycles + target.sa_rows + target.sa_cols + _ROUND_CYCLES)

    @cached_property
    def _rows(self) -> tuple[list[Level], list[RowRun]]:
        """The tile's rows, as levels of passes and as the runs within a pass."""
        cut, levels, runs = self.cut, [], []
        for number, slide in enumerate(self.patch.slides):
            inputs, accumulator = (
                self.patch.output_slots(slide, self.inputs.layout),
                self.accumulator.layout.slot_strides[slide.name],
            )
            taken = 1 if number < cut.window else cut.rows if number == cut.window else slide.size
            levels.append(Level(slide.size // taken, inputs * taken, 0, accumulator * taken))
            if taken > 1 or slide is self.patch.slides[-1]:
                runs.append(RowRun(taken, inputs, accumulator))
        return levels, runs

    @cached_property
    def blocks(self) -> list[int]:
        """How many accumulator blocks there are along each batch, N and each window."""
        return [level.count for level in (*self.outer, *self._rows[0])]

    def emit(self, here: Emission) -> None:
        self.op(here).emit()

    def op(self, here: Emission) -> Matmul:
        row_levels, runs = self._rows
        levels = [level for level in (*self.outer, *row_levels, *self.inner) if level.count > 1]
        steps = [sympy.Symbol(f"level{number}") for number in range(len(levels))]
        filter_positions = [
            sympy.Symbol(f"tap{number}") if count > 1 else sympy.S.Zero
            for number, count in enumerate(self._filter_sizes)
        ]
        filter_slots = [self.weights.layout.slot_strides.get(slide.filter_loop.name, 0) for slide in self.patch.slides]
        symbols = steps + [filter_position for filter_position in filter_positions if filter_position.is_Symbol]

        def start(slots: Sequence[int], extra: sympy.Expr) -> sympy.Expr:
            slot = sympy.Add(extra, *(step * stride for step, stride in zip(steps, slots, strict=True)))
            return slot * self.target.lanes

        def operand(spad: ScratchpadBuffer, first: sympy.Expr) -> MatmulOperand:
            offset = sum((here.at[loop] * step for loop, step in self.within[spad].items()), Scalar(0))
            return MatmulOperand(here.place(spad) + offset, here.tag(spad), affine_map([first], symbols))

        inputs = start([level.inputs for level in levels], self.patch.filter_slot(filter_positions))
        weights = start(
            [level.weights for level in levels], sum(t * s for t, s in zip(filter_positions, filter_slots, strict=True))
        )
        return Matmul(
            inputs=operand(self.inputs, inputs),
            weights=operand(self.weights, weights),
            accumulator=here.place(self.accumulator),
            accumulator_start=affine_map([start([level.accumulator for level in levels], sympy.S.Zero)], symbols),
            passes=(*(level.count for level in levels), *(count for count in self._filter_sizes if count > 1)),
            rows=tuple(runs),
            k=self.shape.k,
            format=self.shape.format,
            sides=tuple(SideBuffer(here.place(spad).buffer, here.tag(spad).flags) for spad in self.sides),
            planes=self.shape.planes,
            plane_stride=self.inner[0].inputs // self.shape.planes if self.shape.planes > 1 else 0,
            summed=self.summed,
            overwrites=self.overwrites,
        )
