"""What every graph pass is, and the estimator that some are given."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

from attrs import frozen

from togsim_graph_ir import Graph, Group, Operator, Repeat
from togsim_target import CompilerTarget, Error

# For each kind of step, what messages call it and the pass that leaves none.
_REMOVED_BY: Mapping[type, tuple[str, str]] = {
    Operator: ("an operator", "expand_operators"),
    Group: ("a group", "generate_kernels"),
    Repeat: ("a repeat", "unroll_repeats"),
}


class Estimator(Protocol):
    """The code generator's cost model, by which a pass compares two ways of doing the same work."""

    def cycles(self, group: Group, graph: Graph, spad_bytes: int) -> float:
        """A group's cycles as one kernel over the graph's buffers; infinite if no tiling fits in `spad_bytes`."""

    def is_pinned(self, group: Group, graph: Graph) -> bool:
        """Whether the user's mapping file names this group's kernel."""


class GraphPass(ABC):
    """One idea. A pass's docstring says what holds once it has run."""

    name: ClassVar[str]
    # The kinds of step that an earlier pass must have removed.
    refuses: ClassVar[Sequence[type]] = (Operator,)

    def run(self, graph: Graph) -> Graph:
        """The graph with this pass applied to it, and once to each of its regions."""
        for step in (step for each in graph.walk() for step in each.steps):
            for kind in (kind for kind in self.refuses if isinstance(step, kind)):
                what, first = _REMOVED_BY[kind]
                place = f"{step.origin.source}: " if step.origin.source else ""
                raise Error(f"{place}the pass {self.name} cannot take {what}; run the pass {first} first")
        return graph.transformed(self.rewrite)

    @abstractmethod
    def rewrite(self, graph: Graph) -> Graph:
        """Rewrites the graph's own steps. Its regions are done already."""


@frozen
class CostDrivenPass(GraphPass):
    """A pass that makes a change only where the estimate says that it pays."""

    target: CompilerTarget
    estimator: Estimator

    def cycles(self, graph: Graph, *groups: Group) -> float:
        """Of the groups one after another, each with the whole scratchpad."""
        return sum(self.estimator.cycles(group, graph, self.target.spad_bytes) for group in groups)
