"""The part of a bitonic network that fits one tile. The sorted axis is on the lanes."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from attrs import frozen

from togsim_codegen.planner import Plan, Scope, plan_values
from togsim_codegen.space import Space, among, tiles_along
from togsim_codegen.widths import vector_shape
from togsim_cost_model.cost import Cost
from togsim_graph_ir import Group, SortingNetwork, padded
from togsim_ir.axis import ceil_div
from togsim_ir.control import branch, compute_tile, repeat
from togsim_ir.lanes import shuffle
from togsim_ir.scalars import Scalar
from togsim_ir.vectors import Vec
from togsim_loops.arguments import Arguments
from togsim_loops.emission import Emission, ScratchpadBuffer
from togsim_loops.frame import Frame, Resident
from togsim_loops.geometry import Geometry, VectorLayout, loop_over
from togsim_loops.pipeline import Pipeline, Schedule
from togsim_loops.steps import ENTRY_CYCLES
from togsim_loops.vector_loop import VectorLoop
from togsim_target import CompilerTarget, DType

_EXCHANGE_CYCLES = 30
# Keys and places of two partners, and their positions, stay in registers at this width.
_WIDEST = 4


@frozen(eq=False)
class _Network:
    """Each stage is a compute tile, whose level and distance are arguments."""

    geometry: Geometry
    work: SortingNetwork
    buffers: Sequence[ScratchpadBuffer]

    @property
    def _stages(self) -> int:
        return self.work.block.bit_length() - 1

    def cost(self, target: CompilerTarget) -> Cost:
        stages = sum(min(level, self._stages) for level in self.work.levels)
        return Cost(stages * (ENTRY_CYCLES + self.geometry.vectors(self.work.dims) * _EXCHANGE_CYCLES))

    def emit(self, here: Emission) -> None:
        span_bits = self.geometry.layout.span(self.work.along).bit_length() - 1
        with repeat(len(self.work.levels)) as number, repeat(self._stages) as stage:
            level, bit = number + self.work.levels.start, Scalar(self._stages - 1) - stage
            run = Scalar(1) << level

            def near() -> None:
                self._stage(here, partial(self._within_vectors, run, Scalar(1) << bit))

            def far() -> None:
                self._stage(here, partial(self._between_vectors, run, Scalar(1) << (bit - span_bits)))

            branch(bit < level, lambda: branch(bit < span_bits, near, far if self._stages > span_bits else None))

    def _stage(self, here: Emission, exchange: Callable[[Frame], None]) -> None:
        vector_loop = VectorLoop(self.geometry, {}, ())
        with compute_tile():
            vector_loop.visit_singly(vector_loop.frame(here), frozenset(self.work.across), exchange)

    def _load(self, frame: Frame) -> list[Vec]:
        return [Vec.load(frame.place(Resident(spad)), spad.dtype, frame.width) for spad in self.buffers]

    def _keep(self, frame: Frame, keeps: Vec, own: Sequence[Vec], other: Sequence[Vec]) -> None:
        for spad, mine, theirs in zip(self.buffers, own, other, strict=True):
            keeps.select(mine, theirs).store(frame.place(Resident(spad)), spad.dtype)

    def _has_bit(self, frame: Frame, bit: Scalar) -> Vec:
        return (frame.positions(self.work.along) & Vec.splat(bit, DType.I32, frame.width)).compare("ne", 0)

    def _within_vectors(self, run: Scalar, distance: Scalar, outer: Frame) -> None:
        with repeat(self.geometry.vectors([self.work.along])) as vector:
            frame = outer.entered(self.work.along, vector)
            partners = Vec.iota(DType.U16, frame.width) ^ Vec.splat(distance, DType.U16, frame.width)
            own = self._load(frame)
            other = [shuffle(values, partners) for values in own]
            first = frame.call(self.work.precedes, *own, *other)
            self._keep(frame, first ^ self._has_bit(frame, distance) ^ self._has_bit(frame, run), own, other)

    def _between_vectors(self, run: Scalar, distance: Scalar, outer: Frame) -> None:
        with repeat(self.geometry.vectors([self.work.along]) // 2) as pair:
            lower = pair + (pair & Scalar(0) - distance)
            low, high = (outer.entered(self.work.along, vector) for vector in (lower, lower + distance))
            first, second = self._load(low), self._load(high)
            stays = low.call(self.work.precedes, *first, *second) ^ self._has_bit(low, run)
            self._keep(low, stays, first, second)
            self._keep(high, stays, second, first)


def _plan(
    group: Group,
    work: SortingNetwork,
    arguments: Arguments,
    layout: VectorLayout,
    schedule: Schedule,
    sizes: Sequence[int],
) -> Plan:
    geometry = Geometry(layout, {dim: loop_over(dim, size) for dim, size in zip(work.dims, sizes, strict=True)})
    pipeline = Pipeline(list(geometry.loops.values()), schedule, len(work.dims))
    scope = Scope(geometry, arguments, pipeline, pipeline.body)
    feeds, dims = dict(group.feeds), frozenset(work.dims)
    keys = scope.fill("keys", padded(feeds["keys"], work.along, work.last_key), dims)
    places = scope.fill("places", feeds["places"], dims)
    pipeline.body.append(_Network(geometry, work, [keys, places]))
    scope.provide(group, [keys, places])
    plan_values(scope, group)
    return Plan(scope.buffers, pipeline)


def sort_spaces(group: Group, work: SortingNetwork, arguments: Arguments, target: CompilerTarget) -> Iterator[Space]:
    row = max(work.across, key=lambda dim: dim.extent)
    long = VectorLayout(vector_shape(ceil_div(work.block, target.lanes), _WIDEST, target), work.along, None)
    fills_vectors = work.block >= long.span(work.along) or row.extent == 1
    layout = long if fills_vectors else VectorLayout(vector_shape(row.extent, _WIDEST, target), work.along, row)
    parameters = tiles_along(work.across, layout) | {"BLOCK": among(work.block)}
    yield Space(layout.described(work.dims), parameters, partial(_plan, group, work, arguments, layout))
