"""The pass that gives the arrays quantised operands as they are stored."""

import math
from collections.abc import Mapping

from attrs import evolve, frozen

from togsim_graph_ir import Attention, Buffer, Contraction, Graph, Group, Origin, Step, Workspace
from togsim_graph_passes.base import CostDrivenPass
from togsim_graph_passes.reshape import simplified
from togsim_graph_passes.simplify import Simplify
from togsim_quantisation import Producers, Rewrite, expanded, narrowed_attention, rewrites_of, with_stored_codes
from togsim_target import SPARSE

_STORED = "Some quantised operands are dequantised by a kernel of their own, and not on their way into the arrays."


@frozen
class NarrowOperands(CostDrivenPass):
    """Afterwards a matmul whose operand was dequantised for it reads the narrow tensor itself.

    Scales apply to the result, to the partial sums of their groups, or to the weights in the scratchpad, whichever is
    fastest. Sparse weights are left only for arrays that take them.
    """

    name = "narrow_operands"

    def rewrite(self, graph: Graph) -> Graph:
        original, dense = graph, self._without_sparsity(graph)
        graph = dense if (split := with_stored_codes(dense)) is dense else Simplify().rewrite(split)
        producers, buffers, steps = Producers(graph), graph.buffers, list[Step]()
        for number, step in enumerate(graph.steps):
            if isinstance(step, Group) and isinstance(step.template, Attention):
                step = narrowed_attention(step, number, producers, self.target)
            elif isinstance(step, Group) and (best := self._best(step, number, producers, buffers)):
                *helpers, step = best.groups
                buffers = best.buffers
                steps += helpers
            steps.append(_noted(step, number, producers) if isinstance(step, Group) else step)
        if len(steps) == len(original.steps) and all(
            new is old for new, old in zip(steps, original.steps, strict=True)
        ):
            return original
        return Simplify().rewrite(evolve(graph, buffers=buffers, steps=tuple(steps)))

    def _without_sparsity(self, graph: Graph) -> Graph:
        def is_refused(step: Step) -> bool:
            work = step.template if isinstance(step, Group) else None
            return isinstance(work, Contraction) and work.side == SPARSE and not work.format.cell_type(self.target)

        space = Workspace(self.target, dict(graph.buffers), graph.dynamic)
        parts = (
            expanded(step, space) if isinstance(step, Group) and is_refused(step) else [step] for step in graph.steps
        )
        steps = tuple(each for part in parts for each in part)
        return evolve(graph, buffers=space.buffers, steps=steps)

    def _best(self, group: Group, number: int, producers: Producers, buffers: Mapping[str, Buffer]) -> Rewrite | None:
        rewrites = rewrites_of(group, number, producers, buffers, self.target)

        def cycles(rewrite: Rewrite) -> float:
            return self.cycles(producers.graph, *map(simplified, rewrite.groups), new=rewrite.buffers)

        if len(rewrites) == 1 and not (rewrites[0].groups[-1].feeds or rewrites[0].groups[-1].reduced):
            return rewrites[0]
        return min((each for each in rewrites if cycles(each) < math.inf), key=cycles, default=None)


def _noted(group: Group, number: int, producers: Producers) -> Group:
    """Says so if the group still reads a dequantised copy of a tensor from outside the program."""
    work, graph = group.template, producers.graph
    for operand in work.operands if isinstance(work, Contraction | Attention) else ():
        found = operand.buffer in graph.written and producers.narrow(
            operand.buffer, graph.buffers[operand.buffer].dtype, number
        )
        if found and found.codes not in graph.computed:
            return evolve(group, origin=group.origin + Origin(notes=(_STORED,)))
    return group
