"""The pass that computes a pointwise value again in each kernel that uses it, instead of storing it."""

from collections import Counter

from attrs import evolve, frozen

from togsim_graph_ir import Graph, Group, Step
from togsim_graph_passes.base import GraphPass
from togsim_graph_passes.fusion import fused_pair
from togsim_graph_passes.reshape import simplified
from togsim_target import CompilerTarget


def _is_cheap(group: Group) -> bool:
    """Whether computing it reads no more than loading it would."""
    whole = [load for load in group.loads if load.dims.issuperset(group.dims)]
    return not (group.template or group.reduced) and len(group.stores) == 1 and len(whole) <= 1


def _with_copy_of(producer: Group, consumer: Step, target: CompilerTarget) -> Group | None:
    joined = fused_pair(producer, consumer, target) if isinstance(consumer, Group) else None
    return joined and simplified(evolve(joined, stores=joined.stores[1:]))


@frozen
class RecomputePointwise(GraphPass):
    """Afterwards no cheap pointwise value with several users is stored, if each of them can compute it."""

    name = "recompute_pointwise"
    target: CompilerTarget

    def rewrite(self, graph: Graph) -> Graph:
        steps = graph.steps
        writers = Counter(buffer for step in steps for buffer in step.writes)
        left = dict(enumerate(steps))
        for position in range(len(steps)):
            producer = left[position]
            if not isinstance(producer, Group) or not _is_cheap(producer):
                continue
            name = producer.writes[0]
            users = [number for number, step in left.items() if name in step.reads]
            if name in graph.live_out or writers[name] > 1 or len(users) < 2:
                continue
            if any(set(steps[later].writes) & set(producer.reads) for later in range(position, users[-1] + 1)):
                continue
            copies = {user: copy for user in users if (copy := _with_copy_of(producer, left[user], self.target))}
            if len(copies) == len(users):
                left |= copies
                del left[position]
        return evolve(graph, steps=tuple(left.values()))
