"""Pooling and depthwise convolution: channels on the lanes, and every filter position read from one patch."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import product

import sympy
from attrs import evolve, frozen

from togsim_codegen.planner import Plan, Scope, plan_values
from togsim_codegen.space import Space, among, tiles_along
from togsim_codegen.templates.strips import Strips, in_strips
from togsim_codegen.templates.windows import Patch, slides_of
from togsim_codegen.widths import vector_shapes, widest
from togsim_graph_ir import Dim, Expr, Group, Index, Stencil, TemplateResult, Window, apply, as_index, is_direct, linear
from togsim_ir import Axis, scratchpad
from togsim_ir.axis import round_up
from togsim_ir.control import repeat
from togsim_ir.dtypes import memory_type
from togsim_ir.lanes import VectorShape
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Direction
from togsim_ir.vectors import Vec, vector_type
from togsim_loops.arguments import Arguments
from togsim_loops.emission import Emission, ScratchpadBuffer
from togsim_loops.frame import Resident
from togsim_loops.geometry import Geometry, VectorLayout, loop_over
from togsim_loops.moves import Move
from togsim_loops.pipeline import Pipeline, Schedule
from togsim_loops.steps import MapStep, Step
from togsim_target import CompilerTarget, DType

# A shorter axis would leave most of a vector's rows empty.
_LEAST_ROWS = 7
# Wider vectors leave too few registers to share a filter's weights among several results.
_WIDEST_WITH_FILTERS = 4
# Vectors of a patch that are converted on one trip, and the cycles for each.
_WIDENED_TOGETHER, _WIDENING_CYCLES = 4, 2.75


@frozen(eq=False)
class _Widening(Step):
    """Converts a whole patch, so that each filter position need not convert it again."""

    source: ScratchpadBuffer
    result: ScratchpadBuffer
    shape: VectorShape

    def cycles(self) -> float:
        return _WIDENING_CYCLES * self.source.part_elements / (self.shape.rows * self.shape.lanes)

    def wait(self, here: Emission) -> None:
        here.tag(self.source).wait()

    def emit_within_tile(self, here: Emission) -> None:
        source, width, size = self.source, self.shape.width, self.shape.rows * self.shape.lanes
        kind = vector_type(width, memory_type(source.dtype))

        def convert(first: Scalar, elements: int) -> None:
            parts = [(first + start, min(size, elements - start)) for start in range(0, elements, size)]
            loaded = [Vec(scratchpad.load(here.place(source) + at, kind, length), source.dtype) for at, length in parts]
            for (at, length), vector in zip(parts, [each.cast(DType.F32) for each in loaded], strict=True):
                scratchpad.store(here.place(self.result) + at, vector.value, length)

        trips, left = divmod(source.part_elements, _WIDENED_TOGETHER * size)
        if trips:
            with repeat(trips) as trip:
                convert(trip * (_WIDENED_TOGETHER * size), _WIDENED_TOGETHER * size)
        convert(Scalar(source.part_elements - left), left)


def _widen_filters(scope: Scope, group: Group, channel: Dim) -> None:
    """Converts the operands that have one value for each channel. They share a buffer, and so a pointer."""
    loads = [
        load for load in group.loads if load.dims == {channel} and load.stored is not load.dtype and is_direct(load)
    ]
    if loads:
        resident = scope.require(loads)
        one = ScratchpadBuffer(scope.geometry.tile("filters", loads[0].dims, {}, 0, {}), DType.F32, loads[0].dims)
        every = scope.keep(evolve(one, stacked=len(loads)))
        results = [(load, evolve(one, viewed=every, start=at * one.layout.elements)) for at, load in enumerate(loads)]
        scope.actions.append(MapStep(scope.geometry, resident, results))
        scope.resident |= {load: Resident(spad) for load, spad in results}


def _plan(
    group: Group,
    named: Stencil,
    strips: Strips | None,
    arguments: Arguments,
    layout: VectorLayout,
    schedule: Schedule,
    sizes: Sequence[int],
) -> Plan:
    work = evolve(named, windows=tuple(sorted(named.windows, key=lambda window: window.dim == layout.row)))
    *sizes, widens = sizes
    tiles = dict(zip(named.dims, sizes, strict=True))
    geometry = Geometry(layout, {dim: loop_over(dim, tiles[dim]) for dim in work.dims})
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
            Move(Direction.LOAD, arguments[work.inputs.buffer], tile, spad, patch.start(number), fill=work.fill)
        )
    if widens and work.dtype.computed_as is not work.dtype:
        wide = scope.keep(
            ScratchpadBuffer(evolve(spad.layout, name="widened"), DType.F32, varying, stacked=spad.stacked)
        )
        pipeline.body.append(_Widening(spad, wide, layout.shape))
        spad = wide
        _widen_filters(scope, group, work.channel.dim)
    numbered = product(*(map(sympy.Integer, range(window.filter_size)) for window in named.windows))
    filter_positions = [[each[named.windows.index(window)] for window in work.windows] for each in numbered]
    steps = {slide.window.dim: slide.output_step for slide in slides[:-1]}
    for node in group.nodes:
        if isinstance(node, TemplateResult):
            scope.resident[node] = Resident(
                spad, int(patch.filter_slot(filter_positions[node.number])) * patch.lanes, steps
            )
    plan_values(scope, group)
    if strips:
        pipeline.prefetched, pipeline.body = strips.spread(pipeline.prefetched), strips.spread(pipeline.body)
    return Plan(scope.buffers, pipeline)


def _with_images_as_channels(group: Group, work: Stencil) -> Iterator[tuple[Group, Stencil]]:
    """Few channels leave lanes idle. Where every access walks the images and the channels as one, they are one."""
    channel, strides = work.channel, [dict(node.terms) for node in group.nodes if isinstance(node, Index)]
    for images in work.windows[:-1]:
        pair = images.dim, channel.dim
        follows = images.is_plain and images.input_stride == channel.input_stride * channel.dim.extent
        if (
            follows
            and all(each.get(images.dim, 0) == each.get(channel.dim, 0) * channel.dim.extent for each in strides)
            and not any(dim.dynamic or dim.extent == 1 for dim in pair)
        ):
            both = Dim(channel.dim.serial, images.dim.extent * channel.dim.extent)
            windows = tuple(window for window in work.windows if window is not images)
            merged = Stencil(
                work.inputs, work.dtype, work.fill, Window(both, channel.input_stride, both.extent), windows
            )
            yield (
                evolve(group.substituted({images.dim: linear([]), channel.dim: as_index(both)}), template=merged),
                merged,
            )


def _with_cheap_maximum(group: Group) -> Group:
    """A maximum that heeds NaNs takes five instructions. A sum of squares finds one for a whole window in one each."""
    taps: list[Expr] = [*sorted(group.results, key=lambda node: node.number)]
    if len(taps) < 3 or not taps[0].dtype.is_float:
        return group
    first, *others = taps
    squares = reduce(lambda total, tap: apply("fma", tap, tap, total), others, apply("mul", first, first))
    cheap = apply("where", apply("eq", squares, squares), reduce(partial(apply, "fmax"), taps), squares)
    slow = reduce(partial(apply, "maximum"), taps)
    return group.rewritten({}, lambda node: cheap if node is slow else node)


def stencil_spaces(named: Group, stencil: Stencil, arguments: Arguments, target: CompilerTarget) -> Iterator[Space]:
    named = _with_cheap_maximum(named)
    fills_lanes, last = stencil.channel.dim.extent % target.lanes == 0, stencil.windows[-1]
    # The phases of a stride along the rows are loaded apart. If that axis is contiguous, each fetches all of it.
    is_wasteful = last.stride > 1 and abs(last.input_stride) * stencil.dtype.bytes < target.dram_req_size_byte
    converts = stencil.dtype.computed_as is not stencil.dtype
    merged = [] if fills_lanes else [(*each, None) for each in _with_images_as_channels(named, stencil)]
    for group, work, strips in [(named, stencil, None), *merged, *in_strips(named, stencil, target.lanes)]:
        others = [window.dim for window in work.windows[:-1] if window.dim.extent >= _LEAST_ROWS]
        most = min(widest(group), _WIDEST_WITH_FILTERS) if len(group.loads) >= len(group.results) else widest(group)
        for row in (last.dim, *others * is_wasteful):
            shapes = vector_shapes(row.extent, most, target)
            for number, shape in enumerate(shapes):
                pads_less = round_up(row.extent, shape.rows) < round_up(row.extent, shapes[0].rows)
                layout = VectorLayout(shape, work.channel.dim, row)
                fixed = {
                    "ROW_AXIS": work.dims.index(row) + 1,
                    "VECTOR_WIDTH": shape.width,
                    "IMAGES_ON_LANES": int(work.channel != stencil.channel),
                    "STRIPS": strips.count if strips else 1,
                }
                yield Space(
                    fixed,
                    tiles_along(work.dims, layout) | {"WIDEN": among(0, 1) if converts else among(0, also=[1])},
                    partial(_plan, group, work, strips, arguments, layout),
                    starts=[(), (len(work.dims),)][: 1 + converts] + [(len(work.dims) - 2,)] * is_wasteful,
                    preferred=number <= (row != last.dim or pads_less),
                )
