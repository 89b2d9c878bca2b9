"""GEMM, BMM and convolution, with whatever is fused around them: one design, whose parameters are searched."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import takewhile

from attrs import evolve, frozen

from togsim_frontend.codegen.emission import Action, Staged
from togsim_frontend.codegen.factors import Factors, array_sizes
from togsim_frontend.codegen.geometry import Geometry, VectorLayout, loop_over
from togsim_frontend.codegen.pipeline import OnTrip, Pipeline
from togsim_frontend.codegen.planner import Arguments, Plan, Scope, plan_values
from togsim_frontend.codegen.search import Choice, Search, tile_sizes
from togsim_frontend.codegen.steps import MapStep
from togsim_frontend.codegen.widths import vector_shape, widest
from togsim_frontend.loops.algebra import const, padded
from togsim_frontend.loops.expr import Dim
from togsim_frontend.loops.group import Group
from togsim_frontend.loops.templates import Contraction
from togsim_ir import Loop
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
    widest: int
    target: Target

    def plan(self, tiling: Tiling) -> Plan:
        work = self.work
        loops = {dim: loop_over(dim, tiling.sizes[dim]) for dim in work.dims}
        geometry = Geometry(self.layout, {dim: loops[dim] for dim in work.output_dims})
        factors = Factors(work, geometry, loops, tiling.whole_taps, self.target)
        summed = [loops[work.depth.dim], *(slide.taps for slide in factors.patch.slides)]
        column, rows = loops[work.column.dim], [loops[window.dim] for window in work.windows]
        spatial = [column, *rows] if tiling.columns_outside else [*rows, column]
        pipeline = Pipeline([*(loops[batch.dim] for batch in work.batches), *spatial, *summed])
        epilogue: list[Action] = []
        scope = Scope(geometry, self.arguments, pipeline, epilogue)
        sums = scope.scratch("sums", work.sum_dtype, frozenset(work.output_dims))
        pipeline.body.append(OnTrip(summed, False, [MapStep(geometry, {}, [(const(0, work.sum_dtype), sums)])]))
        inputs = factors.load_inputs(scope, work.inputs) if work.inputs else self._prologue(scope, "inputs", loops)
        if work.weights:
            weights = factors.load_weights(scope, work.weights, tiling.sub_tiles)
        else:
            weights = self._prologue(scope, "weights", loops)
        scope.provide(self.group, [sums])
        plan_values(scope, self.group)
        pipeline.body += [factors.product(inputs, weights, sums), OnTrip(summed, True, epilogue)]
        return Plan(scope.buffers, pipeline)

    def _prologue(self, scope: Scope, factor: str, loops: Mapping[Dim, Loop]) -> Staged:
        """Computes a factor's tile on the vector unit, each time that the tile moves."""
        work, depth = self.work, self.work.depth.dim
        dims = [dim for dim, _ in work.strides_of(factor)]
        if factor == "inputs":
            layout = evolve(self.layout, lane=depth)
        else:
            layout = VectorLayout(
                vector_shape(loops[depth].tile, self.widest, self.target, exact=True), work.column.dim, depth
            )
        actions: list[Action] = []
        inner = evolve(
            scope, geometry=Geometry(layout, {dim: loops[dim] for dim in dims}), actions=actions, resident={}
        )
        staged = inner.fill(factor, padded(dict(self.group.feeds)[factor], depth, 0), frozenset(dims), work.dtype)
        still = list(takewhile(lambda loop: loop not in staged.layout.loops, reversed(scope.pipeline.loops)))
        scope.pipeline.body.append(OnTrip(still, False, actions))
        return staged


def plan_contraction(group: Group, work: Contraction, arguments: Arguments, target: Target) -> Choice:
    row, most = work.windows[-1].dim, widest(group)
    layout = VectorLayout(vector_shape(row.extent, most, target), work.column.dim, row)
    sizes = {dim: tile_sizes(dim.extent, layout.span(dim)) for dim in work.dims}
    sizes[work.column.dim] = array_sizes(work.column.dim.extent, target.sa_cols, target.lanes)
    sizes[work.depth.dim] = array_sizes(work.depth.dim.extent, target.sa_rows, target.lanes)
    # A reduction in the epilogue finds all of its dimensions in one tile of sums.
    sizes |= {dim: sizes[dim][-1:] for dim in group.reduced}
    taps = [[0, 1] if window.taps > 1 else [1] for window in work.windows]
    options = [*sizes.values(), *taps, [0, 1] if target.optimizes("subtile") else [0]]
    planner = _Planner(group, work, arguments, layout, most, target)

    def make(columns_outside: bool, values: Sequence[int]) -> Plan:
        *whole_taps, sub_tiles = map(bool, values[len(sizes) :])
        return planner.plan(Tiling(dict(zip(sizes, values, strict=False)), whole_taps, columns_outside, sub_tiles))

    all_taps = range(len(sizes), len(sizes) + len(taps))
    starts = [(), all_taps, (len(sizes) - 1, *all_taps)]
    choices = [Search(target, options, partial(make, outside)).best(starts) for outside in (False, True)]
    return min(choices, key=lambda choice: choice.cycles)
