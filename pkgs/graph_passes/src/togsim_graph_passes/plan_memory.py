"""The pass that gives each buffer its DRAM address. The plan depends on sizes and order alone, never on the host."""

from attrs import evolve, frozen

from togsim_graph_ir import Graph, Lifetime, Operator, Repeat, lifetimes_of
from togsim_graph_passes.base import GraphPass
from togsim_target import Chip, Error

# Each buffer starts a DRAM request of its own, even on a chip whose requests are smaller than this.
_MIN_ALIGNMENT_BYTES = 256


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
        buffers, occupied, size_bytes = {}, list[tuple[int, int, Lifetime]](), 0
        for name, lifetime in sorted(lifetimes_of(graph).items(), key=lambda item: item[1].first):
            if graph.buffers[name].on_chip:
                buffers[name] = graph.buffers[name]
                continue
            occupied = sorted((block for block in occupied if block[2].overlaps(lifetime)), key=lambda block: block[0])
            needed, address = padded_bytes(graph.buffers[name].size_bytes, self.chip), 0
            for start, end, _ in occupied:
                if start - address >= needed:
                    break
                address = end
            buffers[name] = evolve(graph.buffers[name], address=address)
            occupied.append((address, address + needed, lifetime))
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
