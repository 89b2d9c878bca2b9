"""The pass that gives each buffer its DRAM address. The plan depends on sizes and order alone, never on the host."""

from bisect import bisect
from heapq import heappop, heappush

from attrs import evolve, frozen

from togsim_graph_ir import Graph, Operator, Repeat, lifetimes_of
from togsim_graph_passes.base import GraphPass
from togsim_target import Chip, Error

# Each buffer starts a DRAM request of its own, even on a chip whose requests are smaller than this.
_MIN_ALIGNMENT_BYTES = 256
_ENDLESS = 1 << 256


def padded_bytes(size_bytes: int, chip: Chip) -> int:
    """The room that a buffer takes, so that the next one is aligned."""
    alignment = max(_MIN_ALIGNMENT_BYTES, chip.dram_req_size_byte)
    return -(-max(size_bytes, 1) // alignment) * alignment


@frozen
class PlanMemory(GraphPass):
    """Afterwards every buffer has an address, and two that are live at the same time do not overlap.

    Buffers are placed in order of first use, each in the lowest gap that holds it.
    """

    name = "plan_memory"
    refuses = (Operator, Repeat)
    chip: Chip

    def rewrite(self, graph: Graph) -> Graph:
        buffers, size_bytes = {}, 0
        # The gaps, in order, and a heap of the blocks in use by their last steps.
        gaps, taken = [(0, _ENDLESS)], list[tuple[int, int, int]]()
        for name, lifetime in sorted(lifetimes_of(graph).items(), key=lambda item: item[1].first):
            if graph.buffers[name].on_chip:
                buffers[name] = graph.buffers[name]
                continue
            while taken and taken[0][0] < lifetime.first:
                _release(gaps, *heappop(taken)[1:])
            needed = padded_bytes(graph.buffers[name].size_bytes, self.chip)
            at, (address, end) = next((at, gap) for at, gap in enumerate(gaps) if gap[1] - gap[0] >= needed)
            gaps[at : at + 1] = [(address + needed, end)] * (address + needed < end)
            buffers[name] = evolve(graph.buffers[name], address=address)
            heappush(taken, (lifetime.last, address, address + needed))
            size_bytes = max(size_bytes, address + needed)
        if size_bytes > self.chip.dram_capacity_bytes:
            raise self._too_large(graph, size_bytes)
        return evolve(graph, buffers=buffers, assertions=graph.assertions.intersection(buffers))

    def _too_large(self, graph: Graph, size_bytes: int) -> Error:
        chip, largest = self.chip, max(graph.buffers, key=lambda name: graph.buffers[name].size_bytes)
        users = (step for step in graph.steps if largest in (*step.reads, *step.writes))
        place = next((f"{step.origin.source}: " for step in users), "")
        rows = -(-size_bytes * chip.dram_rows // chip.dram_capacity_bytes)
        return Error(
            f"{place}the model needs {size_bytes / 2**20:,.1f} MiB of DRAM, and target {chip.name} has "
            f"{chip.dram_capacity_bytes / 2**20:,.1f} MiB.\n"
            f"  The largest tensor, used here, takes {graph.buffers[largest].size_bytes / 2**20:,.1f} MiB. "
            f"Use a smaller batch or dtype, or raise dram_rows to {rows}."
        )


def _release(gaps: list[tuple[int, int]], start: int, end: int) -> None:
    """The new gap joins those that it touches."""
    at = bisect(gaps, (start, end))
    if at < len(gaps) and gaps[at][0] == end:
        end = gaps.pop(at)[1]
    if at and gaps[at - 1][1] == start:
        start = gaps.pop(at := at - 1)[0]
    gaps.insert(at, (start, end))
