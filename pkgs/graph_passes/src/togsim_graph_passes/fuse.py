"""The pass that makes the fusions that always pay."""

from collections.abc import Collection

from attrs import evolve, frozen

from togsim_graph_ir import Graph, Group
from togsim_graph_passes.base import CostDrivenPass
from togsim_graph_passes.fusion import fused_pair, join_all
from togsim_graph_passes.simplify import Simplify


@frozen
class Fuse(CostDrivenPass):
    """Afterwards each group has joined its producer, where their dimensions line up and their tiles fit the scratchpad.

    Reductions behind a template, and whatever comes before one, are left to the passes that weigh their cost.
    """

    name = "fuse"

    def rewrite(self, graph: Graph) -> Graph:
        return self.within_scratchpad(graph)[0]

    def within_scratchpad(self, graph: Graph) -> tuple[Graph, frozenset[str]]:
        """Cuts in half any chain whose tiles overflow the scratchpad, until all fit. Also gives the cuts."""
        cuts = frozenset[str]()
        while True:
            chains = self._chains(graph, cuts)
            fused = Simplify().rewrite(chains)
            groups = (step for step in fused.steps if isinstance(step, Group))
            too_large = {name for group in groups if not self.fits(graph, group) for name in group.writes}
            halves = {
                each.writes[len(each.writes) // 2] for each in chains.steps if too_large.intersection(each.writes)
            }
            if halves <= cuts:
                return fused, cuts
            cuts |= halves

    def with_cuts(self, graph: Graph, cuts: Collection[str]) -> Graph:
        """Fuses whatever the sizes are. A group that writes one of `cuts` begins a kernel of its own."""
        return Simplify().rewrite(self._chains(graph, cuts))

    def _chains(self, graph: Graph, cuts: Collection[str]) -> Graph:
        def join(producer: Group, consumer: Group) -> Group | None:
            barred = (producer.template and consumer.reduced) or any(name in cuts for name in consumer.writes)
            return None if barred else fused_pair(producer, consumer, self.target)

        def join_pointwise(*pair: Group) -> Group | None:
            return None if any(group.template or group.reduced for group in pair) else join(*pair)

        # A group joins one producer at a time, and a pointwise one may have several.
        steps = join_all(graph.steps, join)
        while len(fewer := join_all(steps, join_pointwise)) < len(steps):
            steps = fewer
        return evolve(graph, steps=steps)
