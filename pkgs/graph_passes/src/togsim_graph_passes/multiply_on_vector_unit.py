"""The pass that multiplies a matrix by a vector without the arrays."""

import math

from attrs import evolve, frozen

from togsim_graph_ir import Contraction, Expr, Graph, Group, TemplateResult, as_reduction
from togsim_graph_passes.base import CostDrivenPass
from togsim_graph_passes.reshape import simplified

# A matmul within this factor of the time that DRAM takes for its matrix stays as it is, and so does any near tie.
_NEAR_THE_LIMIT, _CLEAR_WIN = 1.35, 0.85
# Below so many products, little time is at stake.
_LEAST_MACS = 1 << 20


@frozen
class MultiplyOnVectorUnit(CostDrivenPass):
    """Afterwards a matmul with one row or one column is a multiply and a sum, where that is clearly faster.

    An array takes a whole tile of weights for each such row, and its tiles may cut DRAM's runs short.
    """

    name = "multiply_on_vector_unit"

    def rewrite(self, graph: Graph) -> Graph:
        return evolve(
            graph, steps=tuple(self._chosen(step, graph) if isinstance(step, Group) else step for step in graph.steps)
        )

    def _chosen(self, group: Group, graph: Graph) -> Group:
        work = group.template
        if not isinstance(work, Contraction) or work.routing or group.feeds or group.reduced or not work.dtype.is_float:
            return group
        rows = math.prod(window.dim.extent for window in work.windows)
        if (
            1 not in (rows, work.n.dim.extent)
            or work.macs < _LEAST_MACS
            or not work.format.is_plain
            or not all(each.is_plain for each in work.windows)
        ):
            return group
        cycles = self.cycles(graph, group)
        if cycles < _NEAR_THE_LIMIT * work.macs * (
            work.format.weights if rows == 1 else work.dtype
        ).bytes / self.target.dram_bytes_per_cycle or self.estimator.is_pinned(group, graph):
            return group
        total, over = as_reduction(work)

        def summed(node: Expr) -> Expr:
            return total if isinstance(node, TemplateResult) else node

        origin = evolve(group.origin, vector_macs=group.origin.vector_macs + work.macs)
        nest = simplified(evolve(group.rewritten({}, summed), template=None, reduced=over, origin=origin))
        return nest if self.cycles(graph, nest) < _CLEAR_WIN * cycles else group
