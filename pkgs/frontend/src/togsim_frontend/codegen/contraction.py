"""GEMM, BMM and convolution, with whatever is fused behind them: one design, whose parameters are searched."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from attrs import frozen

from togsim_frontend.codegen.emission import Action
from togsim_frontend.codegen.geometry import Geometry, VectorLayout, axis_name, loop_over
from togsim_frontend.codegen.moves import Move
from togsim_frontend.codegen.pipeline import OnTrip, Pipeline
from togsim_frontend.codegen.planner import Arguments, Plan, Scope, plan_values
from togsim_frontend.codegen.product import Level, Product
from togsim_frontend.codegen.search import Choice, Search, tile_sizes
from togsim_frontend.codegen.steps import MapStep
from togsim_frontend.codegen.widths import vector_shape, widest
from togsim_frontend.codegen.windows import Patch, slides_of
from togsim_frontend.loops.algebra import const
from togsim_frontend.loops.expr import Dim
from togsim_frontend.loops.group import Group
from togsim_frontend.loops.templates import Contraction
from togsim_ir import Axis, Tile, build_tile
from togsim_ir.axis import ceil_div, round_up
from togsim_ir.transfer import Direction
from togsim_target import Target


@frozen
class Tiling:
    """`columns_outside` keeps weights while the rows go by; otherwise inputs stay while the columns go by."""

    sizes: Mapping[Dim, int]
    whole_taps: Sequence[bool]
    columns_outside: bool
    sub_tiles: bool


@frozen
class _Planner:
    group: Group
    work: Contraction
    arguments: Arguments
    layout: VectorLayout
    target: Target

    def plan(self, tiling: Tiling) -> Plan:
        work = self.work
        loops = {dim: loop_over(dim, tiling.sizes[dim]) for dim in work.dims}
        geometry = Geometry(self.layout, {dim: loops[dim] for dim in work.output_dims})
        outputs = [loops[window.dim] for window in work.windows]
        slides = slides_of(work.windows, outputs, [loop.tile for loop in outputs], tiling.whole_taps)
        depth, column = loops[work.depth.dim], loops[work.column.dim]
        folds = depth.trips == 1 and depth.tile * slides[-1].taps.tile <= self.target.sa_rows
        patch = Patch(
            self.target.lanes,
            work.inputs.offset,
            {axis_name(b.dim): Axis(loops[b.dim].tile, b.input_stride, loops[b.dim]) for b in work.batches},
            slides,
            (depth.name, Axis(depth.tile, work.depth.input_stride, depth)),
            folded=folds and self.target.optimizes("multi_tile_conv"),
        )
        summed = [depth, *(slide.taps for slide in slides)]
        spatial = [column, *outputs] if tiling.columns_outside else [*outputs, column]
        pipeline = Pipeline([*(loops[batch.dim] for batch in work.batches), *spatial, *summed])
        epilogue: list[Action] = []
        scope = Scope(geometry, self.arguments, pipeline, epilogue)
        product = self._product(scope, patch, tiling.sub_tiles)
        scope.provide(self.group, [product.sums])
        plan_values(scope, self.group)
        clear = MapStep(geometry, {}, [(const(0, work.sum_dtype), product.sums)])
        pipeline.body += [OnTrip(summed, False, [clear]), product, OnTrip(summed, True, epilogue)]
        return Plan(scope.buffers, pipeline)

    def _weights_tile(self, geometry: Geometry, patch: Patch) -> Tile:
        work, (depth, depth_axis) = self.work, patch.lane
        axes = {
            axis_name(part.dim): Axis(geometry.size(part.dim), part.weight_stride, geometry.loops[part.dim])
            for part in (*work.batches, work.column)
        }
        for slide in patch.slides:
            if slide.window.taps > 1:
                axes[slide.taps.name] = Axis(slide.taps.tile, slide.window.weight_stride, slide.taps)
        axes[depth] = Axis(depth_axis.size, work.depth.weight_stride, depth_axis.loop)
        lane = axis_name(work.column.dim)
        return build_tile("weights", self.target.lanes, axes, list(axes), lane, dram_offset=work.weights.offset)

    def _product(self, scope: Scope, patch: Patch, sub_tiles: bool) -> Product:
        work, lanes, pipeline = self.work, self.target.lanes, scope.pipeline
        x, w = patch.tiles[0], self._weights_tile(scope.geometry, patch)
        counts = {axis_name(batch.dim): w.axes[axis_name(batch.dim)].size for batch in work.batches}
        counts[w.lane] = ceil_div(w.axes[w.lane].size, lanes)
        pieces = math.prod(counts.values()) if sub_tiles else 1
        inputs = scope.keep(pipeline.stage(x, work.dtype, frozenset(), loaded=True, stacked=patch.stacked))
        weights = scope.keep(pipeline.stage(w, work.dtype, frozenset(), loaded=True, pieces=pieces))
        sums = scope.scratch("sums", work.sum_dtype, frozenset(work.output_dims))
        for number, tile in enumerate(patch.tiles):
            pipeline.prefetched.append(Move(Direction.LOAD, work.inputs.buffer, tile, inputs, patch.start(number)))
        sub_tile = tuple(axis.size // counts.get(name, 1) for name, axis in w.axes.items()) if pieces > 1 else None
        pipeline.prefetched.append(Move(Direction.LOAD, work.weights.buffer, w, weights, channel=1, sub_tile=sub_tile))
        outer = [
            Level(count, x.slot_strides.get(name, 0), w.slot_strides[name], sums.layout.slot_strides[name])
            for name, count in counts.items()
        ]
        size = x.axes[x.lane].size
        inner = [Level(ceil_div(size, lanes), x.slot_strides[x.lane], lanes, 0)]
        depth = size * len(patch.tiles) if patch.folded else min(size, lanes)
        return Product(patch, inputs, weights, sums, outer, inner, depth, self.target)


def _array_sizes(extent: int, side: int, lanes: int) -> list[int]:
    """An array narrower than the lanes reaches only the first of them, so its tiles take one round."""
    if extent <= side or side < lanes:
        return [min(extent, side)]
    return tile_sizes(round_up(extent, lanes), lanes)


def plan_contraction(group: Group, work: Contraction, arguments: Arguments, target: Target) -> Choice:
    row = work.windows[-1].dim
    layout = VectorLayout(vector_shape(row.extent, widest(group), target), work.column.dim, row)
    sizes = {dim: tile_sizes(dim.extent, layout.span(dim)) for dim in work.dims}
    sizes[work.column.dim] = _array_sizes(work.column.dim.extent, target.sa_cols, target.lanes)
    sizes[work.depth.dim] = _array_sizes(work.depth.dim.extent, target.sa_rows, target.lanes)
    taps = [[0, 1] if window.taps > 1 else [1] for window in work.windows]
    options = [*sizes.values(), *taps, [0, 1] if target.optimizes("subtile") else [0]]
    planner = _Planner(group, work, arguments, layout, target)

    def make(columns_outside: bool, values: Sequence[int]) -> Plan:
        *whole_taps, sub_tiles = map(bool, values[len(sizes) :])
        return planner.plan(Tiling(dict(zip(sizes, values, strict=False)), whole_taps, columns_outside, sub_tiles))

    all_taps = range(len(sizes), len(sizes) + len(taps))
    starts = [(), all_taps, (len(sizes) - 1, *all_taps)]
    choices = [Search(target, options, partial(make, outside)).best(starts) for outside in (False, True)]
    return min(choices, key=lambda choice: choice.cycles)
