"""The ways to run one matmul straight from the narrow tensors that its operands are made of."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

from attrs import evolve, frozen

from togsim_graph_ir import Buffer, Contraction, Group, Load, Origin, Workspace, as_index, bounds, rewrite, true
from togsim_quantisation.assembly import Assembly, Layout, order_of
from togsim_quantisation.block_scales import BlockScaled
from togsim_quantisation.digits import Digits
from togsim_quantisation.factoring import Factored, Factoring
from togsim_quantisation.layouts import code_loads, columns_of, laid_out
from togsim_quantisation.matmul import Axes, Helpers, as_load, size_of
from togsim_quantisation.producers import Expansion, Producers
from togsim_target import CompilerTarget, DType

# An int32 holds the sum of so many products of any two bytes.
_MOST_EXACT_DEPTH = (1 << 31) // (255 * 255)
_WEIGHT_SUMS = (
    "Inputs with a zero point need the sums of their weights. Those are computed on every run, though a compiler that "
    "knew the weights could store them."
)


@frozen
class Rewrite:
    """The groups that take a matmul's place, of which it is the last, and the graph's buffers with theirs."""

    groups: Sequence[Group]
    buffers: Mapping[str, Buffer]


def rewrites_of(
    group: Group, number: int, producers: Producers, buffers: Mapping[str, Buffer], target: CompilerTarget
) -> list[Rewrite]:
    """Of the step with this number. There is one if it is clearly the best, and none if nothing is narrow."""
    work = group.template
    if (
        not isinstance(work, Contraction)
        or not (work.inputs and work.weights and work.format.is_plain)
        or group.reduced
    ):
        return []
    x = producers.narrow(work.inputs.buffer, work.dtype, number)
    w = producers.narrow(work.weights.buffer, work.format.weights, number)
    if x and not w and work.is_matrix and len(work.windows) == 1 and not work.routing:
        # Only weights can be unpacked or scaled on their way in.
        rows, columns = work.windows[0].dim.extent, work.n.dim.extent
        if (
            rows > columns
            and (as_weights := _Choices(group, Axes(work.transposed()), None, x, producers, buffers, target)).is_grouped
        ):
            return list(as_weights.rewrites())
    return list(_Choices(group, Axes(work), x, w, producers, buffers, target).rewrites()) if x or w else []


class _Choices:
    def __init__(
        self,
        group: Group,
        axes: Axes,
        inputs: Expansion | None,
        weights: Expansion | None,
        producers: Producers,
        buffers: Mapping[str, Buffer],
        target: CompilerTarget,
    ) -> None:
        work = axes.work
        self._group, self._axes, self._buffers, self._target = group, axes, buffers, target
        self._graph, self._origin = producers.graph, weights.origin if weights else Origin()
        of_x, of_w = (
            each and Factoring(each.codes, plain.stored, work.accumulator_dtype, self._graph.constants)
            for each, plain in ((inputs, axes.inputs), (weights, axes.weights))
        )
        values = [
            each.at(plain.index, true()) if each else plain
            for each, plain in ((inputs, axes.inputs), (weights, axes.weights))
        ]
        roots = [*values, axes.inputs, axes.weights, as_index(work.n.dim)]
        digits = Digits.cutting(roots, [work.k.dim, work.n.dim] if work.is_matrix else [])
        if of_w and (found := of_w.code_within(digits.roots[1])) and found[1].high_first and found[1].place:
            digits = digits.reversing(found[1].place) if work.is_matrix else digits
        x, w, plain_x, plain_w, n = digits.roots
        self._k = list(digits.of.get(work.k.dim, [work.k.dim]))
        self._loads = code_loads(w, weights.codes) if weights else [as_load(w)]
        self._columns, self._joins = columns_of(digits.of.get(work.n.dim, [work.n.dim]), self._loads)
        self._n = as_index(rewrite([n], self._joins)[0])
        self._plain_x, self._plain_w = (
            Factored(each, as_load(each).stored, as_load(each)) for each in (plain_x, plain_w)
        )
        self._x, self._w = (
            of_x and self._usable_inputs(of_x.factored(x)),
            of_w and self._usable_weights(of_w.factored(w)),
        )
        is_walked = work.is_matrix and all(map(_is_walked, self._loads))
        self._whole_w = of_w.whole(w) if of_w and is_walked else None

    @property
    def is_grouped(self) -> bool:
        """Whether the weights are more than bytes with a scale for all of K."""
        return not (self._w and self._w.source and not self._w.place and self._w.varies.isdisjoint(self._k))

    def _usable_inputs(self, x: Factored | None) -> Factored | None:
        axes = self._axes
        slides = {at for at, window in zip(axes.positions, axes.work.windows, strict=True) if not window.is_plain}
        if x is None or not x.source or x.varies & slides or (x.addend and axes.work.routing):
            return None
        return x if x.place in (None, *self._k) else None

    def _usable_weights(self, w: Factored | None) -> Factored | None:
        if w is None or w.varies.intersection(self._axes.taps):
            return None
        w = w if w.place in (None, *self._k) else w.unpacked(self._axes.work.format.weights)
        is_fed = self._axes.work.is_matrix and all(map(_is_walked, self._loads))
        return w if (w.source and (self._axes.work.is_matrix or not w.place)) or is_fed else None

    def rewrites(self) -> Iterator[Rewrite]:
        x, w, notes = self._x, self._w, tuple[str, ...]()
        if x and w and (blocks := BlockScaled.of(self._axes, x, w, self._k, self._graph.constants)):
            if native := self._rewrite(blocks.inputs, blocks.weights, notes, blocks):
                yield native
                return
            notes = (f"The arrays cannot multiply {blocks.name}, so the vector unit applies its blocks' scales.",)
        steady = x if x and x.varies.isdisjoint(self._k) and not x.place else self._plain_x
        inputs = dict.fromkeys((x or steady, steady, self._plain_x))
        for weights in (w, self._whole_w) if w or self._whole_w else ():
            options = (
                self._rewrite(each, weights, notes)
                for each in (inputs if weights is w else [steady, self._plain_x])
                if weights
            )
            if found := next(filter(None, options), None):
                yield found
                if len(found.groups) == 1 and not found.groups[0].reduced and not found.groups[0].feeds:
                    return
        if not (w or self._whole_w) and x and (found := self._rewrite(x, self._plain_w, notes)):
            yield found

    def _rewrite(
        self, x: Factored, w: Factored, notes: tuple[str, ...], blocks: BlockScaled | None = None
    ) -> Rewrite | None:
        axes, group, target = self._axes, self._group, self._target
        if x.place and x.place != w.place:
            return None
        if (found := laid_out(axes, x, w.rewritten(self._joins), self._k, self._loads, target)) is None:
            return None
        x, w, depth, outer = found
        layout = Layout(depth, outer, self._columns, self._n)
        space = Workspace(target, dict(self._buffers), self._graph.dynamic)
        helpers = Helpers(space, evolve(group.origin, vector_macs=0))
        codes = frozenset(load.buffer for load in self._loads)
        straighten = cache(
            partial(
                helpers.straightened,
                order=order_of(axes, layout),
                operand_elements=max(size_of(axes.weights.dims), size_of(axes.inputs.dims)),
                codes=codes,
            )
        )
        x, w = (each.rewritten({}, straighten) for each in (x, w))
        assembly = Assembly(group, axes, x, w, layout, helpers)
        if blocks:
            (scales,) = rewrite([blocks.weight_scales], self._joins)
            sides = evolve(blocks, weight_scales=as_load(scales)).sides(axes.positions[0], self._columns[-1], helpers)
            assembly = evolve(assembly, side=blocks.name, sides=sides)
        built = assembly.built()
        work = built and built.template
        if built is None or not isinstance(work, Contraction) or work.format.cell_type(target) is None:
            return None
        is_exact = work.accumulator_dtype is not DType.I32 or work.k.dim.extent * work.filter_size <= _MOST_EXACT_DEPTH
        if not is_exact and axes.work.accumulator_dtype not in (DType.I16, DType.I32):
            return None
        if x.addend:
            notes += (_WEIGHT_SUMS,)
        return Rewrite(
            [*helpers.groups, evolve(built, origin=group.origin + self._origin + Origin(notes=notes))], space.buffers
        )


def _is_walked(load: Load) -> bool:
    """Whether no division is left in its index. Data may still choose a whole matrix."""
    return all(bounds(operand) is None for operand in load.index.operands)
