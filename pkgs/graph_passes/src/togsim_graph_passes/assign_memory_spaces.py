"""The pass that keeps intermediates in the scratchpad."""

from collections import Counter
from collections.abc import Mapping, Sequence

from attrs import evolve, frozen

from togsim_graph_ir import Graph, Group, Launch, Lifetime, Step, lifetimes_of
from togsim_graph_passes.base import CostDrivenPass
from togsim_graph_passes.resident_area import ResidentArea

# Tiles are first promised this share of the scratchpad, and get more only where the estimate says that it pays.
TILE_SHARE = 0.25


def intermediates_of(graph: Graph) -> dict[str, Lifetime]:
    """The buffers that only the graph's own steps ever see."""
    private = graph.written.difference(graph.live_out, graph.given)
    return {
        name: each for name, each in lifetimes_of(graph).items() if name in private and graph.buffers[name].elements
    }


@frozen
class AssignMemorySpaces(CostDrivenPass):
    """Afterwards the intermediates that save most DRAM traffic for their room have addresses in the scratchpad.

    Each group says how much is left for its tiles. What does not fit stays in DRAM. So does whatever is live during a
    repeat, whose region is planned alone.
    """

    name = "assign_memory_spaces"

    def rewrite(self, graph: Graph) -> Graph:
        if any(buffer.on_chip for buffer in graph.buffers.values()):
            return graph
        lifetimes = intermediates_of(graph)
        uses = Counter(name for step in graph.steps for name in {*step.reads, *step.writes})

        def worth(name: str) -> tuple[float, int]:
            """Each use saves a trip of every byte, and every byte is held for the whole lifetime."""
            steps = lifetimes[name].last - lifetimes[name].first + 1
            return uses[name] / steps, graph.buffers[name].size_bytes

        wanted = {name: lifetimes[name] for name in sorted(lifetimes, key=worth, reverse=True)}
        promised = [self._promise(step, graph) for step in graph.steps]
        while True:
            planned = self._placed(graph, wanted, promised)
            # Pins come last, so that a file which repeats the heuristic's choices changes nothing.
            more = self._starved(planned, wanted, uses) or self._pinned(planned)
            if not more:
                return planned
            promised = [max(least, more.get(index, 0)) for index, least in enumerate(promised)]

    def _promise(self, step: Step, graph: Graph) -> int:
        whole = self.target.spad_bytes
        if isinstance(step, Group):
            share = self.target.profile.working_set_bytes or int(whole * TILE_SHARE)
            return min(whole, max(share, self.estimator.least_bytes(step, graph)))
        return step.kernel.spad_bytes or whole if isinstance(step, Launch) else whole

    def _placed(self, graph: Graph, wanted: Mapping[str, Lifetime], promised: Sequence[int]) -> Graph:
        area, buffers = ResidentArea(self.target, list(promised)), dict(graph.buffers)
        for name, lifetime in wanted.items():
            if (address := area.find(buffers[name].size_bytes, lifetime)) is not None:
                area.take(address, buffers[name].size_bytes, lifetime)
                buffers[name] = evolve(buffers[name], space="scratchpad", address=address)
        steps = (
            evolve(step, spad_bytes=left)
            if isinstance(step, Group) and (left := area.left_bytes(index)) < self.target.spad_bytes
            else step
            for index, step in enumerate(graph.steps)
        )
        return evolve(graph, buffers=buffers, steps=tuple(steps))

    def _starved(self, graph: Graph, wanted: Mapping[str, Lifetime], uses: Mapping[str, int]) -> dict[int, int]:
        """More room for the groups that lose more by their small tiles than the nearest tensor saves."""
        more, target = {}, self.target
        for index, (group, left) in _budgets(graph).items():
            loss = self.estimator.cycles(group, graph, left) - self.estimator.cycles(group, graph, target.spad_bytes)
            if loss > 0:
                live = (name for name, each in wanted.items() if each.first <= index <= each.last)
                nearest = max(
                    (name for name in live if graph.buffers[name].on_chip),
                    key=lambda name: graph.buffers[name].address or 0,
                )
                if loss > uses[nearest] * graph.buffers[nearest].size_bytes / target.dram_bytes_per_cycle:
                    more[index] = min(target.spad_bytes, left + target.spad_bytes // 16)
        return more

    def _pinned(self, graph: Graph) -> dict[int, int]:
        return {
            index: min(needed, self.target.spad_bytes)
            for index, (group, left) in _budgets(graph).items()
            if (needed := self.estimator.pinned_bytes(group, graph, left)) > left
        }


def _budgets(graph: Graph) -> dict[int, tuple[Group, int]]:
    steps = enumerate(graph.steps)
    return {index: (step, step.spad_bytes) for index, step in steps if isinstance(step, Group) and step.spad_bytes}
