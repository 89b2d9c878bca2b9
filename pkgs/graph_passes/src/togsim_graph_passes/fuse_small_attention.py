"""The pass that fuses written-out attention for a compiler that otherwise ends a kernel at each reduction."""

import math
from collections import Counter

from attrs import evolve, frozen

from togsim_graph_ir import Attention, Contraction, Graph, Group
from togsim_graph_passes.base import CostDrivenPass
from togsim_graph_passes.fuse import Fuse
from togsim_graph_passes.recognise_attention import RecogniseAttention
from togsim_graph_passes.simplify import Simplify
from togsim_target import DType


@frozen
class FuseSmallAttention(CostDrivenPass):
    """Afterwards written-out attention is one kernel if all its scores, in fp32, fit beside the working set.

    Nothing else is fused.
    """

    name = "fuse_small_attention"

    def rewrite(self, graph: Graph) -> Graph:
        room = self.target.spad_bytes - self.target.working_set_bytes
        matmuls = sum(isinstance(step, Group) and isinstance(step.template, Contraction) for step in graph.steps)
        writes = Counter(name for step in graph.steps for name in step.writes)
        if not room or matmuls < 2 or not any(isinstance(step, Group) and step.reduced for step in graph.steps):
            return graph
        free = evolve(self.target, codegen_profile="default")
        fused = Fuse(free, self.estimator).rewrite(graph)
        fused = RecogniseAttention(free, self.estimator, only_if_faster=False).rewrite(fused)
        steps, given = list(graph.steps), graph.given
        for group in (step for step in fused.steps if isinstance(step, Group) and len(step.writes) == 1):
            if not isinstance(work := group.template, Attention):
                continue
            scores_bytes = math.prod(dim.extent for dim in work.scoring.output_dims) * DType.F32.bytes
            # With one value in each buffer, the kernel can stand wherever its result was made.
            if scores_bytes <= room and all(writes[name] + (name in given) <= 1 for name in group.buffers):
                steps = [group if tuple(step.writes) == tuple(group.writes) else step for step in steps]
        return Simplify().rewrite(evolve(graph, steps=tuple(steps)))
