"""What every graph pass is, and the estimator that some are given."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar, Protocol

from attrs import evolve, frozen

from togsim_graph_ir import Buffer, Graph, Group, Operator, Repeat
from togsim_target import CompilerTarget, Error

# For each kind of step, what messages call it and the pass that leaves none.
_REMOVED_BY: Mapping[type, tuple[str, str]] = {
    Operator: ("an operator", "expand_operators"),
    Group: ("a group", "generate_kernels"),
    Repeat: ("a repeat", "unroll_repeats"),
}

# Tensors that are live together can count on this share of the scratchpad.
RESIDENT_SHARE = 0.45


class Estimator(Protocol):
    """The code generator's cost model, by which a pass compares two ways of doing the same work."""

    def cycles(self, group: Group, graph: Graph, spad_bytes: int) -> float:
        """A group's cycles as one kernel over the graph's buffers; infinite if no tiling fits in `spad_bytes`."""

    def least_bytes(self, group: Group, graph: Graph) -> int:
        """The scratchpad that its smallest tiles take, with the stack."""

    def pinned_bytes(self, group: Group, graph: Graph, spad_bytes: int) -> int:
        """The same for the tiles that a mapping file or the profile gives it under this budget; 0 if neither does."""

    def is_pinned(self, group: Group, graph: Graph) -> bool:
        """Whether the user's mapping file names this group as it stands, so that it has to stay as it is."""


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

    def cycles(
        self,
        graph: Graph,
        *groups: Group,
        new: Mapping[str, Buffer] | None = None,
        kept: Collection[str] = (),
        spilled: Collection[str] = (),
    ) -> float:
        """Of the groups one after another, each with the whole scratchpad. They may use `new` buffers too.

        Intermediates are taken to be in the scratchpad if they are small enough to be likely to, or are `kept`, unless
        they are `spilled`.
        """
        target, known, buffers = self.target, new or {}, {}
        room = RESIDENT_SHARE * target.spad_bytes * target.kernel_cores if target.optimizes("memory_spaces") else 0
        for name in {name for group in groups for name in group.buffers}:
            buffer = known.get(name) or graph.buffers[name]
            is_private = name not in graph.live_out and name not in graph.constants and name not in graph.seeds
            stays = is_private and name not in spilled and (name in kept or buffer.size_bytes <= room)
            buffers[name] = evolve(buffer, space="scratchpad") if stays else buffer
        computed = frozenset(name for name in buffers if name in graph.computed or name not in graph.buffers)
        return sum(
            self.estimator.cycles(group, Graph(buffers=buffers, carried=computed), target.spad_bytes)
            for group in groups
        )

    def fits(self, graph: Graph, group: Group) -> bool:
        return self.estimator.least_bytes(group, graph) <= self.target.working_set_bytes


def used_once(graph: Graph) -> set[str]:
    """The buffers that one step writes, and that one step reads and nothing else sees."""
    readers = Counter(buffer for step in graph.steps for buffer in step.reads)
    writers = Counter(buffer for step in graph.steps for buffer in step.writes)
    return {name for name in writers if (readers[name], writers[name]) == (1, 1)} - graph.live_out
