"""Gives the tensors of successive calls their addresses on one chip.

Only sizes, order and which tensors are the same reach an address. When Python frees a tensor does not: addresses are
handed out upwards, and once DRAM is used up, the next call starts afresh.
"""

from collections.abc import Callable, Mapping
from weakref import WeakKeyDictionary, WeakSet

from attrs import frozen

from togsim_executor.memory import Allocation, Binding, Bindings
from togsim_executor.program import Program
from togsim_graph_passes.plan_memory import padded_bytes
from togsim_target import Error, Target


@frozen
class _Placed:
    """The bytes of an allocation from `start` up to `end` lie in DRAM from `address` on."""

    start: int
    end: int
    address: int


class AddressSpace:
    """A tensor keeps its address from call to call. Intermediates reuse one area for each partition."""

    def __init__(self, target: Target, keep_resident: Callable[[int, int], None]) -> None:
        self._target = target
        self._keep_resident = keep_resident
        self._placed: WeakKeyDictionary[Allocation, list[_Placed]] = WeakKeyDictionary()
        self._resident: WeakSet[Allocation] = WeakSet()
        self._kept: set[tuple[int, int]] = set()
        self._scratch: dict[int, range] = {}
        self._top = 0

    def mark_resident(self, allocation: Allocation) -> None:
        """The L2 is to keep whatever of the allocation a later call takes as an input."""
        if self._target.l2 is not None:
            self._resident.add(allocation)

    def place(self, program: Program, bindings: Bindings, partition: int) -> Mapping[str, int]:
        """The address of each buffer in this call. The first call's are those of its own plan."""
        held = {name: bindings[name] for name in filter(None, program.graph.inputs)} | dict(program.constants)
        held |= {name: bindings[name] for name in program.results if name not in held}
        addresses = self._beside_earlier_calls(program, held, partition) if self._top else None
        if addresses is None:
            addresses = self._afresh(program)
        for name, binding in held.items():
            start, size_bytes = binding.offset_bytes, program.graph.buffers[name].size_bytes
            if self._find(binding, size_bytes) is None:
                placed = _Placed(start, start + size_bytes, addresses[name])
                self._placed.setdefault(binding.allocation, []).append(placed)
            if binding.allocation in self._resident and (addresses[name], size_bytes) not in self._kept:
                self._keep_resident(addresses[name], size_bytes)
                self._kept.add((addresses[name], size_bytes))
        return addresses

    def _afresh(self, program: Program) -> Mapping[str, int]:
        if self._kept:
            raise Error(
                f"this Simulator's calls have used all {self._target.dram_capacity_bytes / 2**20:,.0f} MiB of DRAM "
                "addresses, and tensors that are resident in the L2 cannot move; raise dram_rows"
            )
        self._placed.clear()
        self._scratch.clear()
        buffers = program.graph.buffers
        ends = (
            start + padded_bytes(buffers[name].size_bytes, self._target) for name, start in program.addresses.items()
        )
        self._top = max(ends, default=0)
        return program.addresses

    def _beside_earlier_calls(self, program: Program, held: Bindings, partition: int) -> Mapping[str, int] | None:
        sizes = {name: program.graph.buffers[name].size_bytes for name in program.addresses}
        addresses = {}
        for name, binding in held.items():
            known = self._find(binding, sizes[name])
            addresses[name] = self._take(sizes[name]).start if known is None else known
        planned = {name: address for name, address in program.addresses.items() if name not in held}
        lowest = min(planned.values(), default=0)
        needed = max((address + sizes[name] - lowest for name, address in planned.items()), default=0)
        if partition not in self._scratch or len(self._scratch[partition]) < needed:
            self._scratch[partition] = self._take(needed)
        addresses |= {name: address - lowest + self._scratch[partition].start for name, address in planned.items()}
        return addresses if self._top <= self._target.dram_capacity_bytes else None

    def _find(self, binding: Binding, size_bytes: int) -> int | None:
        start = binding.offset_bytes
        for placed in self._placed.get(binding.allocation, ()):
            if placed.start <= start and start + size_bytes <= placed.end:
                return placed.address + start - placed.start
        return None

    def _take(self, size_bytes: int) -> range:
        start = self._top
        self._top += padded_bytes(size_bytes, self._target)
        return range(start, self._top)
