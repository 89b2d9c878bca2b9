"""Cuts a chain of groups into bands, each of which goes through the whole chain."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise

from attrs import evolve, frozen

from togsim_graph_ir import (
    Access,
    Attention,
    Contraction,
    ContractionDim,
    Dim,
    Group,
    Operand,
    Scan,
    SortingNetwork,
    Stencil,
    Template,
    Window,
    accesses_of,
    linear,
    reach,
)
from togsim_graph_passes.reshape import simplified
from togsim_ir.axis import ceil_div


@frozen
class Band:
    """The groups of one band, and the part of each of the chain's private buffers that they touch."""

    groups: Sequence[Group]
    spans: Mapping[str, range]


@frozen
class Chain:
    """Groups in order, each with the dimension to cut. Only the chain uses the `private` buffers."""

    groups: Sequence[Group]
    dims: Sequence[Dim]
    private: Collection[str]

    @staticmethod
    def of(groups: Sequence[Group], private: Collection[str]) -> "Chain | None":
        """None if running its groups a part at a time could change a value, or if one has nothing to cut."""
        seen, dims = set[str](), []
        linked = {name for group in groups for name in group.writes} & {
            name for group in groups for name in group.reads
        }
        for group in groups:
            seen.update(group.reads)
            affine = all(store.index.is_affine and not (store.scatters or store.accumulates) for store in group.stores)
            if not affine or not seen.isdisjoint(group.writes) or (dim := _outermost(group, linked)) is None:
                return None
            dims.append(dim)
        spans = [each for group in groups for each in accesses_of(group) if each.writes]
        for name in {each.buffer for each in spans}.difference(private):
            # Bands would change the order of two stores to one element. A private buffer is new in each.
            if not _are_apart([each for each in spans if each.buffer == name]):
                return None
        return Chain(groups, dims, private)

    def bands(self, count: int) -> Iterator[Band | None]:
        """A band is None if it would leave a group with nothing to read."""
        done = [0] * len(self.groups)
        for number in range(count):
            yield self._band(number, count, done)

    def _band(self, number: int, count: int, done: list[int]) -> Band | None:
        """Goes backwards, since a group computes what the later ones need. `done` is how far each has come."""
        spans, groups = dict[str, range](), list[Group]()
        touched = dict[str, range]()
        for position in reversed(range(len(self.groups))):
            group, dim = self.groups[position], self.dims[position]
            stores = [each for each in accesses_of(group) if each.writes]
            part = _hull(*(_needed(each, dim, spans[each.buffer]) for each in stores if each.buffer in spans))
            if any(each.buffer not in self.private for each in stores):
                share = dim.extent if number == count - 1 else (number + 1) * ceil_div(dim.extent, count)
                part = _hull(
                    part, range(done[position], min(dim.extent, part.stop if part and number < count - 1 else share))
                )
            if not part:
                continue
            fresh = Fraction(max(0, part.stop - max(part.start, done[position])), len(part))
            if (cut := _restricted(group, dim, part, fresh)) is None:
                return None
            done[position] = max(done[position], part.stop)
            groups.append(cut)
            for access in accesses_of(cut):
                span = access.span if access.span is not None else range(1 << 62)
                touched[access.buffer] = _hull(touched.get(access.buffer, range(0)), span)
                if not access.writes:
                    spans[access.buffer] = _hull(spans.get(access.buffer, range(0)), span)
        return Band(groups[::-1], {name: span for name, span in touched.items() if name in self.private})


def _are_apart(stores: Sequence[Access]) -> bool:
    """Whether stores to one buffer surely write different elements, as the parts of a concatenation do."""
    if len(stores) == 1:
        return True
    period = min(max((stride for _, stride in each.strides), default=0) for each in stores)
    parts = []
    for each in stores:
        assert each.span is not None
        inner = sum((dim.extent - 1) * abs(stride) for dim, stride in each.strides if stride != period)
        parts.append((each.span.start, each.span.start + inner))
    parts.sort()
    return parts[-1][1] < period and all(one[1] < other[0] for one, other in pairwise(parts))


def _hull(*ranges: range) -> range:
    some = [each for each in ranges if each]
    return range(min(each.start for each in some), max(each.stop for each in some)) if some else range(0)


def _needed(store: Access, dim: Dim, elements: range) -> range:
    """The positions of a dimension at which a store may write any of these elements."""
    assert store.span is not None
    stride = dict(store.strides).get(dim, 0)
    if stride <= 0:
        return range(dim.extent)
    first, last = store.span.start, store.span.stop - 1 - (dim.extent - 1) * stride
    return range(
        max(0, ceil_div(elements.start - last, stride)), min(dim.extent, (elements.stop - 1 - first) // stride + 1)
    )


def _outermost(group: Group, linked: Collection[str]) -> Dim | None:
    """The dimension that has the longest stride in the largest of the tensors that join the group to its chain."""
    match group.template:
        case Contraction(routing=routing, side=side) if routing or side:
            free = []
        case Attention() as work:
            free = list(work.rows)
        case Scan(across=across) | SortingNetwork(across=across):
            free = list(across)
        case _:
            free = list(group.parallel)
    access = max(accesses_of(group), key=lambda each: (each.buffer in linked, each.writes, each.elements))
    strides = {dim: stride for dim, stride in access.strides if dim in free and dim.extent > 1 and stride > 0}
    return max(strides, key=strides.__getitem__, default=None)


def _restricted(group: Group, dim: Dim, part: range, fresh: Fraction) -> Group | None:
    """The group's work on a part of one dimension. Only the `fresh` share of it has not been done before."""
    new = Dim.fresh(len(part))
    template = group.template and _template(group.template, dim, new, part.start, fresh)
    if isinstance(template, Contraction | Stencil) and not all(map(reach, template.windows)):
        return None
    return simplified(
        evolve(
            group.rewritten({dim: linear([(new, 1)], part.start)}),
            parallel=tuple(new if each == dim else each for each in group.parallel),
            template=template,
            origin=evolve(group.origin, vector_macs=int(group.origin.vector_macs * fresh * len(part) / dim.extent)),
        )
    )


def _window(window: Window, old: Dim, new: Dim, start: int) -> tuple[Window, int]:
    """Also gives the elements by which the input's first position has moved."""
    if window.dim != old:
        return window, 0
    shifted = evolve(window, dim=new, padding=window.padding - start * window.stride)
    met = reach(shifted)
    return evolve(shifted, padding=shifted.padding + met.start, input_extent=len(met)), met.start * window.input_stride


def _shifted(operand: Operand, elements: int) -> Operand:
    return evolve(operand, offset=operand.offset + elements)


def _contraction(work: Contraction, old: Dim, new: Dim, start: int, fresh: Fraction) -> Contraction:
    def cut(part: ContractionDim) -> ContractionDim:
        return evolve(part, dim=new) if part.dim == old else part

    windows, moves = zip(*(_window(window, old, new, start) for window in work.windows), strict=True)
    parts = [part for part in (*work.batches, work.n) if part.dim == old]
    return evolve(
        work,
        inputs=work.inputs and _shifted(work.inputs, sum(moves) + start * sum(part.input_stride for part in parts)),
        weights=work.weights and _shifted(work.weights, start * sum(part.weight_stride for part in parts)),
        batches=tuple(map(cut, work.batches)),
        windows=windows,
        n=cut(work.n),
        useful=work.useful * fresh,
    )


def _template(work: Template, old: Dim, new: Dim, start: int, fresh: Fraction) -> Template:
    match work:
        case Contraction():
            return _contraction(work, old, new, start, fresh)
        case Attention():
            scoring, weighing = (_contraction(each, old, new, start, fresh) for each in (work.scoring, work.weighing))
            work = evolve(work, scoring=scoring, weighing=weighing)
            if work.queries != old:
                return work
            behind, ahead = (
                None if each is None else each + step for each, step in ((work.behind, -start), (work.ahead, start))
            )
            return evolve(work, queries=new, behind=behind, ahead=ahead)
        case Stencil():
            (channel, *windows), moves = zip(
                *(_window(each, old, new, start) for each in (work.channel, *work.windows)), strict=True
            )
            return evolve(work, inputs=_shifted(work.inputs, sum(moves)), channel=channel, windows=tuple(windows))
    return evolve(work, across=tuple(new if dim == old else dim for dim in work.across))
