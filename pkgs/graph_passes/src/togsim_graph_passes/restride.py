"""Rewrites a group for another layout of one of its buffers."""

from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from togsim_graph_ir import (
    Attention,
    Contraction,
    ContractionDim,
    Dim,
    Expr,
    Group,
    Index,
    Load,
    Operand,
    Stencil,
    Store,
    Template,
    Window,
    intern,
    linear,
    true,
)
from togsim_graph_passes.reshape import simplified


class _NotAffine(Exception):
    """An access would need a division in the new layout."""


@frozen
class MovedAxis:
    extent: int
    old_stride: int
    new_stride: int


@frozen
class Relayout:
    """The elements of the buffer `old` now lie in `new`. The axes' old strides visit each of its elements once."""

    old: str
    new: Operand
    axes: Sequence[MovedAxis]

    @classmethod
    def of(cls, old: str, new: Operand, axes: Sequence[MovedAxis]) -> "Relayout":
        """With the fewest axes, from the old layout's innermost outwards."""
        merged: list[MovedAxis] = []
        for axis in sorted((each for each in axes if each.extent > 1), key=lambda each: each.old_stride):
            if merged and axis.new_stride == merged[-1].new_stride * merged[-1].extent:
                merged[-1] = evolve(merged[-1], extent=merged[-1].extent * axis.extent)
            else:
                merged.append(axis)
        return cls(old, new, merged)

    @classmethod
    def swapping(cls, name: str, elements: int, channels: int, inner: int) -> "Relayout":
        """Within one buffer, the channels change places with the elements within each."""
        outer = MovedAxis(elements // (channels * inner), channels * inner, channels * inner)
        return cls.of(name, Operand(name), (MovedAxis(inner, 1, channels), MovedAxis(channels, inner, 1), outer))

    def axis_of(self, stride: int) -> MovedAxis:
        """The one along which a step of so many elements moves."""
        for axis in self.axes:
            if abs(stride) < axis.old_stride * axis.extent and stride % axis.old_stride == 0:
                return axis
        raise _NotAffine

    def moved(self, offset: int, walks: Sequence[tuple[int, int]]) -> tuple[int, list[int]]:
        """The new offset and strides of an access that takes so many steps of each of these strides."""
        first = {axis: offset // axis.old_stride % axis.extent for axis in self.axes}
        low, high, strides = dict(first), dict(first), []
        for count, stride in walks:
            if count == 1 or not stride:
                strides.append(0)
                continue
            axis = self.axis_of(stride)
            (high if stride > 0 else low)[axis] += (count - 1) * stride // axis.old_stride
            strides.append(stride // axis.old_stride * axis.new_stride)
        inside = sum(at * axis.old_stride for axis, at in first.items()) == offset
        if not inside or any(low[axis] < 0 or high[axis] >= axis.extent for axis in self.axes):
            raise _NotAffine
        return self.new.offset + sum(at * axis.new_stride for axis, at in first.items()), strides


def restrided(group: Group, relayout: Relayout) -> Group | None:
    """None if one of its accesses to the buffer is not affine in the new layout."""

    def index_of(index: Index) -> Index:
        if not index.is_affine:
            raise _NotAffine
        offset, strides = relayout.moved(index.constant, [(dim.extent, stride) for dim, stride in index.terms])
        return linear(zip((dim for dim, _ in index.terms), strides, strict=True), offset)

    def move_load(node: Expr) -> Expr:
        if not isinstance(node, Load) or node.buffer != relayout.old:
            return node
        if node.guard is not true():
            raise _NotAffine
        return intern(evolve(node, buffer=relayout.new.buffer, operands=(index_of(node.index), node.guard)))

    def move_store(store: Store) -> Store:
        moves = store.buffer == relayout.old
        return evolve(store, buffer=relayout.new.buffer, index=index_of(store.index)) if moves else store

    try:
        while group.template is None and (cut := _cut_once(group, relayout)) is not None:
            group = cut
        group = group.rewritten({}, move_load)
        template = group.template and _template(group.template, relayout)
        return simplified(evolve(group, stores=tuple(map(move_store, group.stores)), template=template))
    except _NotAffine:
        return None


def _cut_once(group: Group, relayout: Relayout) -> Group | None:
    """Cuts a dimension that runs on from one axis into the next."""
    accesses: list[Load | Store] = [*group.loads, *group.stores]
    for dim, stride in (term for each in accesses if each.buffer == relayout.old for term in each.index.terms):
        axis = relayout.axis_of(stride)
        inner, inexact = divmod(axis.old_stride * axis.extent, abs(stride))
        if not inexact and inner < dim.extent and dim.extent % inner == 0:
            return group.substituted({dim: linear([(Dim.fresh(dim.extent // inner), inner), (Dim.fresh(inner), 1)])})
    return None


def _template(work: Template, relayout: Relayout) -> Template:
    match work:
        case Contraction():
            return _contraction(work, relayout)
        case Attention():
            scoring, weighing = (_contraction(each, relayout) for each in (work.scoring, work.weighing))
            return evolve(work, scoring=scoring, weighing=weighing)
        case Stencil() if work.inputs.buffer == relayout.old:
            walks = [(each.input_extent, each.input_stride) for each in (work.channel, *work.windows)]
            inputs, stride = _operand(work.inputs, walks, relayout)
            channel, *windows = (evolve(each, input_stride=stride()) for each in (work.channel, *work.windows))
            return evolve(work, inputs=inputs, channel=channel, windows=tuple(windows))
    return work


def _operand(
    operand: Operand, walks: Sequence[tuple[int, int]], relayout: Relayout
) -> tuple[Operand, Callable[[], int]]:
    """The operand's new place, and a function that gives its new strides one after another."""
    offset, strides = relayout.moved(operand.offset, walks)
    return Operand(relayout.new.buffer, offset), iter(strides).__next__


def _contraction(work: Contraction, relayout: Relayout) -> Contraction:
    fixed = [work.routing and work.routing.table, *(each.operand for each in work.sides)]
    if any(each and each.buffer == relayout.old for each in fixed):
        raise _NotAffine
    if work.inputs and work.inputs.buffer == relayout.old:
        walks = [(part.dim.extent, part.input_stride) for part in (work.k, *work.batches)]
        walks += [(window.input_extent, window.input_stride) for window in work.windows]
        inputs, stride = _operand(work.inputs, walks, relayout)

        def read[T: (ContractionDim, Window)](part: T) -> T:
            return evolve(part, input_stride=stride())

        k, batches, windows = read(work.k), tuple(map(read, work.batches)), tuple(map(read, work.windows))
        work = evolve(work, inputs=inputs, k=k, batches=batches, windows=windows)
    if work.weights and work.weights.buffer == relayout.old:
        walks = work.weight_axes
        walks += [(window.filter_size, window.weight_stride) for window in work.windows]
        weights, stride = _operand(work.weights, walks, relayout)
        *others, n, k = (evolve(part, weight_stride=stride()) for part in (*work.batches, work.n, work.k))
        windows = tuple(evolve(window, weight_stride=stride()) for window in work.windows)
        work = evolve(work, weights=weights, k=k, n=n, batches=tuple(others), windows=windows)
    return work
