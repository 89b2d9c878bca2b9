"""Kernels with no template: pointwise work, reductions, gathers and scatters."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from attrs import evolve

from togsim_codegen.planner import Plan, Scope, plan_values
from togsim_codegen.space import Space, tiles_along
from togsim_codegen.widths import vector_shape, vector_shapes, widest
from togsim_graph_ir import Dim, Group
from togsim_ir.axis import ceil_div
from togsim_loops.arguments import Arguments
from togsim_loops.geometry import Geometry, VectorLayout, loop_over
from togsim_loops.pipeline import Pipeline, Schedule
from togsim_loops.steps import combining_cycles
from togsim_target import CompilerTarget

_LAYOUTS_SEARCHED = 3
# A layout that is later in the order must win by this much, which keeps the contiguous axis on the lanes in a tie.
_CLEAR_WIN = 0.95


def _layouts(group: Group, target: CompilerTarget) -> Iterator[VectorLayout]:
    most = widest(group)
    dims = group.dims[::-1]
    for lane in dims:
        yield VectorLayout(vector_shape(ceil_div(lane.extent, target.lanes), most, target), lane, None)
        for row in dims:
            if row != lane:
                yield VectorLayout(vector_shape(row.extent, most, target), lane, row)


def _vector_work(group: Group, layout: VectorLayout) -> float:
    def vectors(dims: Sequence[Dim]) -> int:
        return math.prod(ceil_div(dim.extent, layout.span(dim)) for dim in dims)

    sweeping = vectors(group.dims) * len(group.nodes) * (1 + layout.shape.width / 8)
    return sweeping + vectors(group.parallel) * combining_cycles(layout, frozenset(group.reduced))


def _plan(group: Group, arguments: Arguments, layout: VectorLayout, schedule: Schedule, sizes: Sequence[int]) -> Plan:
    geometry = Geometry(layout, {dim: loop_over(dim, size) for dim, size in zip(group.dims, sizes, strict=True)})
    # Reduced dimensions that fit one tile are loops of one trip here; others get an inner pipeline.
    loops = [loop for dim, loop in geometry.loops.items() if dim in group.parallel or not loop.moves]
    # Two cores could scatter to one element at once.
    pipeline = Pipeline(loops, schedule, 0 if any(store.scatters for store in group.stores) else len(loops))
    scope = Scope(geometry, arguments, pipeline, pipeline.body)
    plan_values(scope, group)
    return Plan(scope.buffers, pipeline)


def nest_spaces(group: Group, arguments: Arguments, target: CompilerTarget) -> Iterator[Space]:
    if not group.dims:
        group = evolve(group, parallel=(Dim(0, 1),))
    every = list(_layouts(group, target))
    promising = sorted(every, key=partial(_vector_work, group))[:_LAYOUTS_SEARCHED]
    natural = min((layout for layout in every if layout.lane == every[0].lane), key=partial(_vector_work, group))
    preferred, starts = [natural, *promising], [(), range(len(group.parallel), len(group.dims))]
    shapes = vector_shapes(1, widest(group), target)
    others = [evolve(layout, shape=shape) for layout in (*preferred, *every) for shape in shapes]
    for layout in dict.fromkeys([*preferred, *others]):
        make, tiles = partial(_plan, group, arguments, layout), tiles_along(group.dims, layout)
        yield Space(layout.described(group.dims), tiles, make, starts, layout in preferred, _CLEAR_WIN)
