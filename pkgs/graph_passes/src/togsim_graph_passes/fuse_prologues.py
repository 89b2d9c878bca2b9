"""The pass that computes an operand of a GEMM or BMM inside it, instead of in a kernel before it."""

from collections.abc import Collection, Sequence

from attrs import evolve, frozen

from togsim_graph_ir import Contraction, Graph, Group, Operand, Step, align, cast
from togsim_graph_passes.base import CostDrivenPass, used_once


def _absorbed(producer: Group, consumer: Group, work: Contraction, role: str, operand: Operand) -> Group | None:
    store, *others = producer.stores
    if others or producer.template or producer.reduced or store.scatters or not store.index.is_affine:
        return None
    strides = [(dim, stride) for dim, stride in work.strides_of(role) if stride and dim.extent > 1]
    matched = align(strides, store.index.terms)
    if (
        matched is None
        or matched[0]
        or store.index.constant != operand.offset
        or store.dtype is not getattr(work.format, role)
    ):
        return None
    value = cast(producer.substituted(matched[1]).stores[0].value, store.dtype)
    fed = evolve(work, inputs=None) if role == "inputs" else evolve(work, weights=None)
    joined = evolve(
        consumer, template=fed, feeds=(*consumer.feeds, (role, value)), origin=consumer.origin + producer.origin
    )
    return None if operand.buffer in joined.reads or joined.overlapping_reads else joined


@frozen
class FusePrologues(CostDrivenPass):
    """Afterwards a pointwise group that only one matmul reads is in that matmul's kernel, where that is faster."""

    name = "fuse_prologues"

    def rewrite(self, graph: Graph) -> Graph:
        private = used_once(graph)
        fused: list[Step] = []
        for step in graph.steps:
            for role in ("inputs", "weights"):
                if isinstance(step, Group) and (found := self._prologue(graph, fused, step, role, private)):
                    position, step = found
                    del fused[position]
            fused.append(step)
        return evolve(graph, steps=tuple(fused))

    def _prologue(
        self, graph: Graph, earlier: Sequence[Step], group: Group, role: str, private: Collection[str]
    ) -> tuple[int, Group] | None:
        """Where among the earlier steps this operand's producer is, and the group with that producer inside it."""
        work = group.template
        if not isinstance(work, Contraction) or work.routing or not all(window.is_plain for window in work.windows):
            return None
        operand = work.inputs if role == "inputs" else work.weights
        if operand is None or operand.buffer not in private or not work.format.is_plain:
            return None
        position = next((n for n in reversed(range(len(earlier))) if operand.buffer in earlier[n].writes), None)
        if position is None or not isinstance(producer := earlier[position], Group):
            return None
        if any(set(later.writes) & set(producer.reads) for later in earlier[position:]):
            return None
        joined = _absorbed(producer, group, work, role, operand)
        pays = joined is not None and self.cycles(graph, joined) < self.cycles(graph, producer, group)
        return (position, joined) if joined and pays else None
