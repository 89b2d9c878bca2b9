"""Gives the tensors of successive calls their addresses on one chip.

Only sizes, order and which tensors are the same reach an address. When Python frees a tensor does not: addresses are
handed out upwards, and once DRAM is used up, the next call starts afresh.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import torch
from attrs import frozen

from togsim_frontend.memory_plan import MemoryPlan, padded_bytes
from togsim_graph_ir import Program, View
from togsim_target import Error, Target


@frozen
class _Placed:
    """The bytes of a storage from `start` up to `end` lie in DRAM from `address` on."""

    start: int
    end: int
    address: int


def _start_of(tensor: torch.Tensor) -> int:
    return int(tensor.storage_offset()) * tensor.element_size()


class AddressSpace:
    """A tensor keeps its address from call to call. Intermediates reuse one area for each partition."""

    def __init__(self, target: Target, keep_resident: Callable[[int, int], None]) -> None:
        self._target = target
        self._keep_resident = keep_resident
        self._placed: WeakKeyDictionary[torch.UntypedStorage, list[_Placed]] = WeakKeyDictionary()
        self._resident: WeakSet[torch.UntypedStorage] = WeakSet()
        self._kept: set[tuple[int, int]] = set()
        self._scratch: dict[int, range] = {}
        self._top = 0

    def mark_resident(self, tensor: torch.Tensor) -> None:
        """The L2 is to keep whatever of the tensor's storage a later call takes as an input."""
        if self._target.l2 is not None:
            self._resident.add(tensor.untyped_storage())

    def place(
        self, program: Program, plan: MemoryPlan, arguments: Sequence[Any], outputs: Sequence[Any], partition: int
    ) -> Mapping[str, int]:
        """The address of each buffer in this call. The first call's are those of its own plan."""
        given = {name: tensor for name, tensor in zip(program.inputs, arguments, strict=True) if name is not None}
        given |= program.constants
        held = {name: (tensor.untyped_storage(), _start_of(tensor)) for name, tensor in given.items()}
        for view, tensor in zip(program.outputs, outputs, strict=True):
            if isinstance(view, View):
                held.setdefault(view.buffer, (tensor.untyped_storage(), 0))
        addresses = self._beside_earlier_calls(program, plan, held, partition) if self._top else None
        if addresses is None:
            addresses = self._afresh(plan)
        for name, (storage, start) in held.items():
            size_bytes = program.buffers[name].size_bytes
            if self._find(storage, start, size_bytes) is None:
                self._placed.setdefault(storage, []).append(_Placed(start, start + size_bytes, addresses[name]))
            if storage in self._resident and (addresses[name], size_bytes) not in self._kept:
                self._keep_resident(addresses[name], size_bytes)
                self._kept.add((addresses[name], size_bytes))
        return addresses

    def _afresh(self, plan: MemoryPlan) -> Mapping[str, int]:
        if self._kept:
            raise Error(
                f"this Simulator's calls have used all {self._target.dram_capacity_bytes / 2**20:,.0f} MiB of DRAM "
                "addresses, and tensors that are resident in the L2 cannot move; raise dram_rows"
            )
        self._placed.clear()
        self._scratch.clear()
        self._top = plan.size_bytes
        return plan.addresses

    def _beside_earlier_calls(
        self, program: Program, plan: MemoryPlan, held: Mapping[str, tuple[torch.UntypedStorage, int]], partition: int
    ) -> Mapping[str, int] | None:
        sizes = {name: program.buffers[name].size_bytes for name in plan.addresses}
        addresses = {}
        for name, (storage, start) in held.items():
            known = self._find(storage, start, sizes[name])
            addresses[name] = self._take(sizes[name]).start if known is None else known
        planned = {name: address for name, address in plan.addresses.items() if name not in held}
        lowest = min(planned.values(), default=0)
        needed = max((address + sizes[name] - lowest for name, address in planned.items()), default=0)
        if partition not in self._scratch or len(self._scratch[partition]) < needed:
            self._scratch[partition] = self._take(needed)
        addresses |= {name: address - lowest + self._scratch[partition].start for name, address in planned.items()}
        return addresses if self._top <= self._target.dram_capacity_bytes else None

    def _find(self, storage: torch.UntypedStorage, start: int, size_bytes: int) -> int | None:
        for placed in self._placed.get(storage, ()):
            if placed.start <= start and start + size_bytes <= placed.end:
                return placed.address + start - placed.start
        return None

    def _take(self, size_bytes: int) -> range:
        start = self._top
        self._top += padded_bytes(size_bytes, self._target)
        return range(start, self._top)
