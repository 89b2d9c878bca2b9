"""When each buffer of a graph is live."""

from attrs import frozen

from togsim_graph_ir.graph import Graph
from togsim_graph_ir.launch import Launch
from togsim_graph_ir.view import View


@frozen
class Lifetime:
    """The first and the last step, by index, during which a buffer's contents matter."""

    first: int
    last: int

    def overlaps(self, other: "Lifetime") -> bool:
        return self.first <= other.last and other.first <= self.last


def lifetimes_of(graph: Graph) -> dict[str, Lifetime]:
    """For each buffer in use. The caller owns inputs and constants throughout, and results from their first use on."""
    end = len(graph.steps)
    lifetimes = dict.fromkeys(graph.given, Lifetime(-1, end))
    for index, step in enumerate(graph.steps):
        for name in (*step.reads, *step.writes, *(step.copies if isinstance(step, Launch) else ())):
            known = lifetimes.get(name, Lifetime(index, index))
            lifetimes[name] = Lifetime(known.first, max(known.last, index))
    for output in graph.outputs:
        if isinstance(output, View):
            lifetimes[output.buffer] = Lifetime(lifetimes.get(output.buffer, Lifetime(end, end)).first, end)
    return lifetimes
