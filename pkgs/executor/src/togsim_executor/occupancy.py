"""How much of DRAM the tensors of successive calls take at once."""

from itertools import accumulate
from weakref import WeakKeyDictionary

from togsim_executor.memory import Allocation, Bindings
from togsim_executor.program import Program
from togsim_graph_ir import Packing
from togsim_target import Chip, Error


def _covered_bytes(ranges: set[tuple[int, int]]) -> int:
    total = reached = 0
    for start, end in sorted(ranges):
        total, reached = total + max(0, end - max(start, reached)), max(reached, end)
    return total


class Occupancy:
    """A tensor that the NPU has used stays in its DRAM for as long as the caller keeps it."""

    def __init__(self, chip: Chip) -> None:
        self.peak_bytes = 0
        self._chip = chip
        self._ranges: WeakKeyDictionary[Allocation, set[tuple[int, int]]] = WeakKeyDictionary()
        # Partitions run side by side, so each has room for its largest call's intermediates.
        self._working_bytes: dict[int, int] = {}
        self._layouts: WeakKeyDictionary[Allocation, dict[int, Packing | None]] = WeakKeyDictionary()
        self._has_second_layouts = False

    @property
    def notes(self) -> list[str]:
        note = (
            "Some weights are read in several packed layouts. Each is taken to exist before the run, and "
            "peak_dram_bytes counts only one."
        )
        return [note] * self._has_second_layouts

    def admit(self, program: Program, bindings: Bindings, partition: int) -> None:
        """Refuses a call that does not fit beside what earlier ones have left."""
        graph = program.graph
        self._keep(program, {name: bindings[name] for name in filter(None, graph.inputs)} | dict(program.constants))
        for name, packing in ((name, launch.packed.get(name)) for launch in graph.launches for name in launch.reads):
            if graph.buffers[name].packable:
                layouts = self._layouts.setdefault(bindings[name].allocation, {})
                self._has_second_layouts |= layouts.setdefault(bindings[name].offset_bytes, packing) != packing
        changes = [0] * (len(graph.steps) + 2)
        for name in program.addresses.keys() - set(graph.given):
            changes[program.lifetimes[name].first] += graph.buffers[name].size_bytes
            changes[program.lifetimes[name].last + 1] -= graph.buffers[name].size_bytes
        working = max(accumulate(changes))
        kept = sum(map(_covered_bytes, self._ranges.values()))
        needed = kept + working + sum(size for other, size in self._working_bytes.items() if other != partition)
        if needed > (capacity := self._chip.dram_capacity_bytes):
            place = next((f"{step.origin.source}: " for step in graph.steps), "")
            raise Error(
                f"{place}this call and the tensors that earlier ones have left need {needed / 2**20:,.1f} MiB of DRAM, "
                f"and target {self._chip.name} has {capacity / 2**20:,.1f} MiB. Delete the tensors that you no longer "
                f"need, or raise dram_rows to {-(-needed * self._chip.dram_rows // capacity)}."
            )
        self.peak_bytes = max(self.peak_bytes, needed)
        self._working_bytes[partition] = max(working, self._working_bytes.get(partition, 0))
        self._keep(program, {name: bindings[name] for name in program.results})

    def _keep(self, program: Program, bindings: Bindings) -> None:
        for name, each in bindings.items():
            end = each.offset_bytes + program.graph.buffers[name].size_bytes
            self._ranges.setdefault(each.allocation, set()).add((each.offset_bytes, end))
