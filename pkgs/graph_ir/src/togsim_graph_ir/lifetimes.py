"""When each buffer of a graph is live."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from togsim_graph_ir.graph import Graph, Repeat
from togsim_graph_ir.launch import Launch
from togsim_graph_ir.view import View


@frozen
class Lifetime:
    """The first and the last step, by index, during which a buffer's contents matter."""

    first: int
    last: int

    def overlaps(self, other: "Lifetime") -> bool:
        return self.first <= other.last and other.first <= self.last


def _uses(graph: Graph, unrolled: bool) -> Iterator[Sequence[str]]:
    for step in graph.steps:
        if unrolled and isinstance(step, Repeat):
            inner = list(_uses(step.region, unrolled))
            for bound in map(step.bindings, step.iterations):
                yield from ([bound[name].buffer for name in names if name in bound] for names in inner)
        else:
            yield (*step.reads, *step.writes, *(step.copies if isinstance(step, Launch) else ()))


def lifetimes_of(graph: Graph, unrolled: bool = False) -> dict[str, Lifetime]:
    """For each buffer in use. The caller owns inputs and constants throughout, and results from their first use on.

    A repeat counts as one step, or if `unrolled`, as every step of every iteration.
    """
    uses = list(_uses(graph, unrolled))
    end = len(uses)
    lifetimes = dict.fromkeys(graph.given, Lifetime(-1, end))
    for index, names in enumerate(uses):
        for name in names:
            known = lifetimes.get(name, Lifetime(index, index))
            lifetimes[name] = Lifetime(known.first, max(known.last, index))
    for output in graph.outputs:
        if isinstance(output, View):
            lifetimes[output.buffer] = Lifetime(lifetimes.get(output.buffer, Lifetime(end, end)).first, end)
    return lifetimes
