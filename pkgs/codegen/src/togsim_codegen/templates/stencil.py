"""Pooling and depthwise convolution: channels on the lanes, and every filter position read from one patch."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import sympy

from togsim_codegen.frame import Resident
from togsim_codegen.geometry import Geometry, VectorLayout, loop_over
from togsim_codegen.moves import Move
from togsim_codegen.pipeline import Pipeline, Schedule
from togsim_codegen.planner import Arguments, Plan, Scope, plan_values
from togsim_codegen.space import Space, tiles_along
from togsim_codegen.templates.windows import Patch, slides_of
from togsim_codegen.widths import vector_shapes, widest
from togsim_graph_ir import Group, Stencil, TemplateResult
from togsim_ir import Axis
from togsim_ir.transfer import Direction
from togsim_target import CompilerTarget


def _plan(
    group: Group, work: Stencil, arguments: Arguments, layout: VectorLayout, schedule: Schedule, sizes: Sequence[int]
) -> Plan:
    geometry = Geometry(layout, {dim: loop_over(dim, size) for dim, size in zip(work.dims, sizes, strict=True)})
    dims = [window.dim for window in work.windows]
    loops, channel = [geometry.loops[dim] for dim in dims], geometry.loops[work.channel.dim]
    slides = slides_of(work.windows, loops, [geometry.size(dim) for dim in dims], [True] * len(dims))
    lane = Axis(geometry.size(work.channel.dim), work.channel.input_stride, channel)
    patch = Patch(layout.shape.lanes, work.inputs.offset, {}, slides, (channel.name, lane))
    pipeline = Pipeline([channel, *loops, *(slide.filter_loop for slide in slides)], schedule, 1 + len(loops))
    scope = Scope(geometry, arguments, pipeline, pipeline.body)
    varying = frozenset(dim for dim in work.dims if dim.extent > 1)
    spad = scope.keep(pipeline.allocate(patch.tiles[0], work.dtype, varying, loaded=True, stacked=patch.stacked))
    for number, tile in enumerate(patch.tiles):
        pipeline.prefetched.append(
            Move(Direction.LOAD, work.inputs.buffer, tile, spad, patch.start(number), fill=work.fill)
        )
    filter_positions = list(product(*(map(sympy.Integer, range(window.filter_size)) for window in work.windows)))
    steps = {slide.window.dim: slide.output_step for slide in slides[:-1]}
    for node in group.nodes:
        if isinstance(node, TemplateResult):
            scope.resident[node] = Resident(
                spad, int(patch.filter_slot(filter_positions[node.number])) * patch.lanes, steps
            )
    plan_values(scope, group)
    return Plan(scope.buffers, pipeline)


def stencil_spaces(group: Group, work: Stencil, arguments: Arguments, target: CompilerTarget) -> Iterator[Space]:
    row = work.windows[-1].dim
    for number, shape in enumerate(vector_shapes(row.extent, widest(group), target)):
        layout = VectorLayout(shape, work.channel.dim, row)
        make = partial(_plan, group, work, arguments, layout)
        yield Space({"VECTOR_WIDTH": shape.width}, tiles_along(work.dims, layout), make, preferred=not number)
