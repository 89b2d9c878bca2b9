"""Gives each buffer of a program its DRAM address. The plan depends on sizes and order alone, never on the host."""

from collections.abc import Mapping

from attrs import frozen

from togsim_frontend.program import Program, View
from togsim_target import Error, Target

# Each buffer starts a DRAM request of its own, even on a target whose requests are smaller than this.
_MIN_ALIGNMENT_BYTES = 256


@frozen
class Lifetime:
    """The first and the last launch, by index, during which a buffer's contents matter."""

    first: int
    last: int

    def overlaps(self, other: "Lifetime") -> bool:
        return self.first <= other.last and other.first <= self.last


@frozen
class MemoryPlan:
    """Buffers whose lifetimes overlap have disjoint addresses. All of them lie below `size_bytes`."""

    addresses: Mapping[str, int]
    lifetimes: Mapping[str, Lifetime]
    size_bytes: int


def padded_bytes(size_bytes: int, target: Target) -> int:
    """The room that a buffer takes, so that the next one is aligned."""
    alignment = max(_MIN_ALIGNMENT_BYTES, target.dram_req_size_byte)
    return -(-max(size_bytes, 1) // alignment) * alignment


def plan_memory(program: Program, target: Target) -> MemoryPlan:
    """Places the buffers in order of first use, each in the lowest gap that holds it."""
    lifetimes = _lifetimes(program)
    addresses: dict[str, int] = {}
    occupied: list[tuple[int, int, Lifetime]] = []
    size_bytes = 0
    for name, lifetime in sorted(lifetimes.items(), key=lambda item: item[1].first):
        occupied = sorted((block for block in occupied if block[2].overlaps(lifetime)), key=lambda block: block[0])
        needed = padded_bytes(program.buffers[name].size_bytes, target)
        address = 0
        for start, end, _ in occupied:
            if start - address >= needed:
                break
            address = end
        addresses[name] = address
        occupied.append((address, address + needed, lifetime))
        size_bytes = max(size_bytes, address + needed)
    if size_bytes > target.dram_capacity_bytes:
        raise _too_large(program, target, size_bytes)
    return MemoryPlan(addresses, lifetimes, size_bytes)


def _lifetimes(program: Program) -> dict[str, Lifetime]:
    """The caller owns inputs and constants throughout, and results from their first use on."""
    end = len(program.launches)
    lifetimes = {name: Lifetime(-1, end) for name in (*program.inputs, *program.constants) if name is not None}
    for index, launch in enumerate(program.launches):
        for name in launch.arguments:
            known = lifetimes.get(name, Lifetime(index, index))
            lifetimes[name] = Lifetime(known.first, max(known.last, index))
    for output in program.outputs:
        if isinstance(output, View):
            lifetimes[output.buffer] = Lifetime(lifetimes.get(output.buffer, Lifetime(end, end)).first, end)
    return lifetimes


def _too_large(program: Program, target: Target, size_bytes: int) -> Error:
    largest = max(program.buffers.values(), key=lambda buffer: buffer.size_bytes)
    place = next((f"{launch.source}: " for launch in program.launches if largest.name in launch.arguments), "")
    rows = -(-size_bytes * target.dram_rows // target.dram_capacity_bytes)
    return Error(
        f"{place}the model needs {size_bytes / 2**20:,.1f} MiB of DRAM, and target {target.name} has "
        f"{target.dram_capacity_bytes / 2**20:,.1f} MiB.\n"
        f"  The largest tensor, used here, takes {largest.size_bytes / 2**20:,.1f} MiB. "
        f"Use a smaller batch or dtype, or raise dram_rows to {rows}."
    )
