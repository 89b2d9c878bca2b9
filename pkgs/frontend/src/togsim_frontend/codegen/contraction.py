"""GEMM, BMM and convolution, with whatever is fused around them: one design, whose parameters are searched."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from attrs import evolve, frozen

from togsim_frontend.codegen.emission import Action, Staged
from togsim_frontend.codegen.factors import Factors
from togsim_frontend.codegen.geometry import Geometry, VectorLayout, loop_over
from togsim_frontend.codegen.pipeline import OnTrip, Pipeline, Schedule
from togsim_frontend.codegen.planner import Arguments, Plan, Scope, plan_values
from togsim_frontend.codegen.space import Space, all_of, among, array_tile, tile, tile_names
from togsim_frontend.codegen.steps import MapStep
from togsim_frontend.codegen.widths import vector_shape, vector_shapes, widest
from togsim_frontend.loops.algebra import const, padded
from togsim_frontend.loops.expr import Dim
from togsim_frontend.loops.group import Group
from togsim_frontend.loops.templates import Contraction
from togsim_ir import Loop
from togsim_target import Target


@frozen
class _Planner:
    """`columns_outside` keeps weights while the rows go by; otherwise inputs stay while the columns go by."""

    group: Group
    work: Contraction
    arguments: Arguments
    layout: VectorLayout
    widest: int
    columns_outside: bool
    target: Target

    def plan(self, schedule: Schedule, values: Sequence[int]) -> Plan:
        work = self.work
        loops = {dim: loop_over(dim, size) for dim, size in zip(work.dims, values, strict=False)}
        *whole_taps, sub_tiles = map(bool, values[len(loops) :])
        geometry = Geometry(self.layout, {dim: loops[dim] for dim in work.output_dims})
        factors = Factors(work, geometry, loops, whole_taps, self.target)
        summed = [loops[work.depth.dim], *(slide.taps for slide in factors.patch.slides)]
        column, rows = loops[work.column.dim], [loops[window.dim] for window in work.windows]
        spatial = [column, *rows] if self.columns_outside else [*rows, column]
        pipeline = Pipeline(
            [*(loops[batch.dim] for batch in work.batches), *spatial, *summed], schedule, len(work.output_dims)
        )
        epilogue: list[Action] = []
        scope = Scope(geometry, self.arguments, pipeline, epilogue)
        sums = scope.scratch("sums", work.sum_dtype, frozenset(work.output_dims))
        pipeline.body.append(OnTrip(summed, False, [MapStep(geometry, {}, [(const(0, work.sum_dtype), sums)])]))
        inputs = factors.load_inputs(scope, work.inputs) if work.inputs else self._prologue(scope, "inputs", loops)
        if work.weights:
            weights = factors.load_weights(scope, work.weights, sub_tiles)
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


def contraction_spaces(group: Group, work: Contraction, arguments: Arguments, target: Target) -> Iterator[Space]:
    row, column, depth, most = work.windows[-1].dim, work.column.dim, work.depth.dim, widest(group)
    names = [*tile_names(len(work.batches), "B"), *tile_names(len(work.windows), "M"), "TILE_N", "TILE_K"]
    switches = {
        f"ALL_TAPS_{number}": among(0, 1) if window.taps > 1 else among(1)
        for number, window in enumerate(work.windows, 1)
    }
    all_taps = range(len(names), len(names) + len(switches))
    switches["SUB_TILES"] = among(0, 1) if target.optimizes("subtile") else among(0)
    starts = [(), all_taps, (len(names) - 1, *all_taps)]
    for number, shape in enumerate(vector_shapes(row.extent, most, target)):
        layout = VectorLayout(shape, column, row)
        sizes = {dim: tile(dim.extent, layout.span(dim)) for dim in work.dims}
        sizes[column] = array_tile(column.extent, target.sa_cols, target.lanes)
        sizes[depth] = array_tile(depth.extent, target.sa_rows, target.lanes)
        # A reduction in the epilogue finds all of its dimensions in one tile of sums.
        sizes |= {dim: all_of(sizes[dim]) for dim in group.reduced}
        parameters = dict(zip(names, sizes.values(), strict=True)) | switches
        for outside in (False, True):
            fixed = {"COLUMNS_OUTSIDE": int(outside), "VECTOR_WIDTH": shape.width}
            planner = _Planner(group, work, arguments, layout, most, outside, target)
            yield Space(fixed, parameters, planner.plan, starts, preferred=not number)
