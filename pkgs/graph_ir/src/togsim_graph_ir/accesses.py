"""Which elements of its buffers a group touches."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from attrs import frozen

from togsim_graph_ir.algebra import bounds, linear
from togsim_graph_ir.expr import Dim, Index
from togsim_graph_ir.group import Group
from togsim_graph_ir.guards import Guard
from togsim_graph_ir.templates import Attention, Contraction, Operand, Stencil, Window


@frozen
class Access:
    """A load, a store, or a template's operand.

    `span` has every element that it may touch, and is None if data decides. It touches at most `elements` of them. One
    step of a dimension moves it by that dimension's entry in `strides`.
    """

    buffer: str
    writes: bool
    span: range | None
    elements: int
    strides: tuple[tuple[Dim, int], ...]


def _indexed(buffer: str, writes: bool, index: Index, guard: Guard) -> Access:
    limits = [(guard.box.get(dim, (0, dim.extent)), factor) for dim, factor in index.terms]
    ends = [(low * factor, (high - 1) * factor) for (low, high), factor in limits]
    rest = bounds(linear(zip(index.operands, index.factors, strict=True), index.constant))
    span = rest and range(rest[0] + sum(map(min, ends)), rest[1] + sum(map(max, ends)) + 1)
    return Access(buffer, writes, span, math.prod(dim.extent for dim in index.dims), index.terms)


def reach(window: Window) -> range:
    """The positions of the input that a window's filter meets."""
    last = (window.dim.extent - 1) * window.stride + (window.filter_size - 1) * window.dilation - window.padding
    return range(max(0, -window.padding), min(window.input_extent, last + 1))


def _operand(operand: Operand, strides: Iterable[tuple[Dim, int]], axes: Iterable[tuple[range, int]]) -> Access:
    moving = [(positions, stride) for positions, stride in axes if stride]
    ends = [(positions.start * stride, (positions.stop - 1) * stride) for positions, stride in moving]
    span = range(operand.offset + sum(map(min, ends)), operand.offset + sum(map(max, ends)) + 1)
    elements = math.prod(len(positions) for positions, _ in moving)
    return Access(operand.buffer, False, span if elements else range(0), elements, tuple(strides))


def _inputs(operand: Operand, windows: Iterable[Window]) -> Access:
    listed = list(windows)
    strides = ((each.dim, each.stride * each.input_stride) for each in listed)
    return _operand(operand, strides, ((range(each.input_extent), each.input_stride) for each in listed))


def _of_contraction(work: Contraction) -> Iterator[Access]:
    if work.inputs:
        plain = (Window(part.dim, part.input_stride, part.dim.extent) for part in (*work.batches, work.k))
        yield _inputs(work.inputs, (*work.windows, *plain))
    if work.weights:
        strides = work.strides_of("weights")
        filters = [(range(window.filter_size), window.weight_stride) for window in work.windows]
        yield _operand(
            work.weights, strides, [*((range(count), stride) for count, stride in work.weight_axes), *filters]
        )
    yield from (_operand(side, (), ((range(size), step) for size, step in axes)) for side, axes in work.side_axes)
    if work.routing:
        yield _operand(work.routing.table, (), [(range(1 + work.batches[0].dim.extent), 1)])


@lru_cache(maxsize=4096)
def accesses_of(group: Group) -> Sequence[Access]:
    accesses = [_indexed(load.buffer, False, load.index, Guard.of(load.guard)) for load in group.loads]
    accesses += (_indexed(store.buffer, True, store.index, Guard({}, ())) for store in group.stores)
    match group.template:
        case Contraction() as work:
            accesses += _of_contraction(work)
        case Attention(scoring=first, weighing=second):
            accesses += (*_of_contraction(first), *_of_contraction(second))
        case Stencil() as stencil:
            accesses.append(_inputs(stencil.inputs, (*stencil.windows, stencil.channel)))
    return accesses


def dense_elements(axes: Iterable[tuple[int, int]]) -> int | None:
    """How many elements these sizes and strides visit, if they visit each of a buffer's first ones just once."""
    count = 1
    for size, stride in sorted(axes, key=lambda axis: axis[1]):
        if size < 1 or (size > 1 and stride != count):
            return None
        count *= size
    return count
