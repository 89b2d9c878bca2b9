"""The pass that computes a reduction inside the matmul that feeds it."""

import math
from collections import Counter

from attrs import evolve, frozen

from togsim_graph_ir import Contraction, Graph, Group
from togsim_graph_passes.base import RESIDENT_SHARE, CostDrivenPass
from togsim_graph_passes.fusion import fused_pair, join_all

# Two kernels that go a band at a time, to keep a tensor on chip, start and end once for each band.
_BAND_OVERHEAD = 1.1


@frozen
class FuseReductionEpilogues(CostDrivenPass):
    """Afterwards a reduction behind a matmul is in the matmul's kernel, where that is faster.

    It needs whole rows of the result in one tile, which may cost more than it saves.
    """

    name = "fuse_reduction_epilogues"

    def rewrite(self, graph: Graph) -> Graph:
        readers, target = Counter(buffer for step in graph.steps for buffer in step.reads), self.target
        room = RESIDENT_SHARE * target.spad_bytes * target.kernel_cores

        def join(producer: Group, consumer: Group) -> Group | None:
            work = producer.template
            if not isinstance(work, Contraction) or work.routing or producer.reduced or not consumer.reduced:
                return None
            joined = fused_pair(producer, consumer, target)
            if joined is None:
                return None
            private = {name for name in consumer.reads if readers[name] == 1 and name in producer.writes}
            private -= graph.live_out
            joined = evolve(joined, stores=tuple(store for store in joined.stores if store.buffer not in private))
            bands = target.optimizes("memory_spaces") and target.optimizes("depth_first")
            always = target.profile.always_fuses_reduction_epilogues
            limit = math.inf if always else self.cycles(graph, producer, consumer, kept=private if bands else ())
            if bands and any(graph.buffers[name].size_bytes > room for name in private):
                limit *= _BAND_OVERHEAD
            return joined if self.cycles(graph, joined) < limit else None

        return evolve(graph, steps=join_all(graph.steps, join))
