"""The pass that drops dead work and tidies what is left."""

from attrs import evolve, frozen

from togsim_graph_ir import Graph, Group, Repeat, Step
from togsim_graph_passes.base import GraphPass
from togsim_graph_passes.reshape import simplified


@frozen
class Simplify(GraphPass):
    """Afterwards every store and buffer is needed, and each loop nest has the fewest dimensions that it can."""

    name = "simplify"

    def rewrite(self, graph: Graph) -> Graph:
        live, steps = set(graph.live_out), list[Step]()
        for step in reversed(graph.steps):
            if live.isdisjoint(step.writes) and not _asserts(step):
                continue
            if isinstance(step, Group):
                step = simplified(evolve(step, stores=tuple(store for store in step.stores if store.buffer in live)))
            steps.append(step)
            live.update(step.reads)
        return evolve(
            graph,
            buffers={name: buffer for name, buffer in graph.buffers.items() if name in live},
            steps=tuple(reversed(steps)),
            constants={name: contents for name, contents in graph.constants.items() if name in live},
            seeds=tuple(name for name in graph.seeds if name in live),
        )


def _asserts(step: Step) -> bool:
    return isinstance(step, Repeat) and any(region.assertions for region in step.region.walk())
