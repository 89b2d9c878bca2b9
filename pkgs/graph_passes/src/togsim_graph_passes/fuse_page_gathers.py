"""The pass that lets attention gather its keys and values from their pages, instead of reading a copy of them."""

import math
from collections.abc import Collection, Mapping, Sequence

from attrs import define, evolve, field, frozen

from togsim_graph_ir import (
    Attention,
    Contraction,
    ContractionDim,
    Dim,
    Expr,
    Graph,
    Group,
    Index,
    Load,
    Step,
    Store,
    View,
    Workspace,
    align,
    apply,
    as_index,
    cast,
    const,
    linear,
    load,
    rewrite,
    true,
)
from togsim_graph_passes.base import CostDrivenPass, used_once
from togsim_graph_passes.reshape import simplified
from togsim_graph_passes.simplify import Simplify
from togsim_target import DType


@frozen
class FusePageGathers(CostDrivenPass):
    """Afterwards attention gathers the keys and values that only it reads, where that is faster.

    A small kernel before it checks the block table, and works out each key's slot in the pool.
    """

    name = "fuse_page_gathers"

    def rewrite(self, graph: Graph) -> Graph:
        private = used_once(graph)
        buffers, steps = graph.buffers, list[Step]()
        for step in graph.steps:
            if isinstance(step, Group) and isinstance(step.template, Attention):
                space = Workspace(self.target, dict(buffers), dynamic=False)
                fusion = _Fusion(step, space, _gathers(step, steps, private))
                fusion.add("keys")
                fusion.add("values")
                if self._pays(fusion, step, graph):
                    buffers, step = space.buffers, fusion.group
                    steps += fusion.helpers
            steps.append(step)
        if buffers is graph.buffers:
            return graph
        return Simplify().rewrite(evolve(graph, buffers=buffers, steps=tuple(steps)))

    def _pays(self, fusion: "_Fusion", step: Group, graph: Graph) -> bool:
        if not fusion.replaced or self.estimator.is_pinned(step, graph):
            return False
        needed = (each for each in fusion.replaced if not set(each.writes).isdisjoint(fusion.group.reads))
        fused = self.cycles(graph, *needed, *fusion.helpers, fusion.group, new=fusion.space.buffers)
        return fused < self.cycles(graph, *fusion.replaced, step)


def _gathers(user: Group, earlier: Sequence[Step], private: Collection[str]) -> dict[str, tuple[Group, Store]]:
    """By the buffers that they fill for the group, those whose sources are still as they were."""
    found, written = dict[str, tuple[Group, Store]](), set(user.writes)
    for step in reversed(earlier):
        written.update(step.writes)
        if isinstance(step, Group) and not (step.template or step.reduced) and written.isdisjoint(step.reads):
            stores = (each for each in step.stores if each.buffer in private and each.buffer in user.reads)
            found |= {each.buffer: (step, each) for each in stores if _only_gathers(each)}
    return found


def _only_gathers(store: Store) -> bool:
    if not isinstance(value := store.value, Load) or store.scatters or store.accumulates:
        return False
    return store.index.is_affine and not value.index.is_affine and value.guard is true() and value.stored is store.dtype


@define
class _Fusion:
    """The attention `group` as its gathers join it. The `helpers` write the slots."""

    group: Group
    space: Workspace
    gathers: Mapping[str, tuple[Group, Store]]
    helpers: list[Group] = field(factory=list)
    replaced: list[Group] = field(factory=list)
    _slots: dict[object, View] = field(factory=dict)

    @property
    def _work(self) -> Attention:
        assert isinstance(self.group.template, Attention)
        return self.group.template

    def add(self, feed: str) -> None:
        work = self._work
        matmul = work.scoring if feed == "keys" else work.weighing
        operand, walks = getattr(matmul, work.role), matmul.strides_of(work.role)
        if operand is None or operand.buffer not in self.gathers:
            return
        (gather, store), strides = self.gathers[operand.buffer], {dim: each for dim, each in walks if dim.extent > 1}
        (across,), step = (dim for dim, _ in walks[-2:] if dim != work.keys), strides.pop(work.keys, 0)
        if step < 1 or store.index.constant != operand.offset or store.dtype is not getattr(matmul.format, work.role):
            return
        # The keys may end before the last page does.
        end = max(dim.extent * stride for dim, stride in store.index.terms)
        keys = Dim.fresh(max(work.keys.extent, min([end, *(each for each in strides.values() if each > step)]) // step))
        matched = align([*(each for each in strides.items() if each[1]), (keys, step)], store.index.terms)
        if matched is None or across in matched[0] or not matched[0].keys() <= {keys, *_batches(work)}:
            return
        if batches := {dim: digits for dim, digits in matched[0].items() if dim != keys}:
            self.group = _with_batches_cut(self.group, work, batches)
            self.add(feed)
            return
        (gathered,) = rewrite([store.value], matched[1])
        assert isinstance(gathered, Load)
        if across in dict(gathered.index.terms) and not any(across in each.dims for each in gathered.index.operands):
            fed = self._by_slots(gathered, matched[0].get(keys, as_index(keys)), gather)
            matmul = evolve(matmul, inputs=None) if work.role == "inputs" else evolve(matmul, weights=None)
            template = evolve(work, scoring=matmul) if feed == "keys" else evolve(work, weighing=matmul)
            feeds, origin = (*self.group.feeds, (feed, fed)), self.group.origin + gather.origin
            self.group = evolve(self.group, template=template, feeds=feeds, origin=origin)
            self.replaced += [gather] * all(gather is not each for each in self.replaced)

    def _by_slots(self, gathered: Load, key: Index, gather: Group) -> Expr:
        """The same load, with a slot in place of all that depends on the table or on the digits of the `key`."""
        index, digits = gathered.index, [dim for dim, _ in sorted(key.terms, key=lambda term: -term[1])]
        parts: list[tuple[Dim | Expr, int]] = [*zip(index.operands, index.factors, strict=True)]
        parts += (each for each in index.terms if each[0] in digits)
        unit = math.gcd(*(factor for _, factor in parts))
        slot = linear((part, factor // unit) for part, factor in parts)
        outer, elements = sorted(slot.dims.difference(digits)), self.space.buffers[gathered.buffer].elements
        dtype = DType.I32 if elements < 1 << 31 else DType.I64
        sizes = [*(dim.extent for dim in outer), math.prod(dim.extent for dim in digits)]
        numbered = {dim: as_index(Dim(-number, dim.extent)) for number, dim in enumerate(digits, 1)}
        if (identity := (*rewrite([slot], numbered), *sizes, dtype)) not in self._slots:
            view = self._slots[identity] = self.space.temporary(dtype, sizes)
            helper = Group((*outer, *digits), (), (view.store([*outer, key], slot),), origin=gather.origin)
            self.helpers.append(simplified(helper.relocated({}, {dim: Dim.fresh(dim.extent) for dim in helper.dims})))
        rest = linear((each for each in index.terms if each[0] not in digits), index.constant)
        # The helper has checked the slots. But the autotuner times this kernel alone, on any that it accepts.
        last = (elements - 1 - rest.constant - sum(max(0, step) * (dim.extent - 1) for dim, step in rest.terms)) // unit
        place = apply("minimum", self._slots[identity].load([*outer, self._work.keys]), const(last, dtype))
        return load(gathered.buffer, gathered.stored, linear([(rest, 1), (cast(place, DType.I64), unit)]))


def _batches(work: Attention) -> list[Dim]:
    return [each.dim for each in work.scoring.batches]


def _with_batches_cut(group: Group, work: Attention, cuts: Mapping[Dim, Index]) -> Group:
    """A batch of matmuls may run through the sequences and the heads as one, though only the first has a table."""

    def cut(matmul: Contraction) -> Contraction:
        batches = (
            ContractionDim(dim, each.input_stride * weight, each.weight_stride * weight)
            for each in matmul.batches
            for dim, weight in (
                sorted(cuts[each.dim].terms, key=lambda term: -term[1]) if each.dim in cuts else [(each.dim, 1)]
            )
        )
        return evolve(matmul, batches=tuple(batches))

    return evolve(
        group.substituted(cuts), template=evolve(work, scoring=cut(work.scoring), weighing=cut(work.weighing))
    )
