"""Runs kernels on Spike, for their values."""

import operator
import threading
from collections.abc import Sequence

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from togsim_isa_gemmini import AddedInstruction
from togsim_spike import _spike
from togsim_spike.added import execute_added_instruction
from togsim_spike.executable import Executable
from togsim_spike.settings import native_settings
from togsim_target import Core, Error

# Python sees a Ctrl-C only between slices.
_SLICE_MILLISECONDS = 50


@frozen(eq=False)
class Region:
    """Bytes of DRAM that a kernel may reach. One transfer stays within one region."""

    address: int
    data: NDArray[np.uint8]
    writable: bool


@frozen
class Blank:
    """A tensor without contents, which costs the host nothing. Its transfers are checked, and move no data."""

    address: int
    size_bytes: int
    writable: bool


class IndexTrap(Error):
    """A kernel's check number `site` found the index `value` out of range for an axis of size `bound`."""

    def __init__(self, message: str, value: int, bound: int, site: int) -> None:
        super().__init__(message)
        self.value, self.bound, self.site = value, bound, site

    def __reduce__(self) -> tuple[type["IndexTrap"], tuple[str, int, int, int]]:
        return type(self), (str(self), self.value, self.bound, self.site)


class Machine:
    """A core that runs kernels, one at a time. `fast=False` gives the same bits from Spike's own vector handlers.

    It also runs the `added` instructions. `poison` is a 32-bit word to fill fresh storage with, in place of a NaN.
    """

    def __init__(
        self, target: Core, fast: bool = True, added: Sequence[AddedInstruction] = (), poison: int | None = None
    ) -> None:
        self._added = added
        self._lock = threading.Lock()
        try:
            self._native = _spike.Machine(native_settings(target, added) | {"poison": poison}, bool(fast))
        except _spike.Fault as fault:
            raise Error(f"Spike cannot model target {target.name}: {fault}.") from None

    def run(
        self, executable: Executable, arguments: Sequence[int], regions: Sequence[Region | Blank], name: str
    ) -> None:
        """Calls `kernel(*arguments)`, which reads and writes the regions' arrays in place. `name` is for errors."""
        with self._lock:
            self._call(executable, arguments, regions, name, record_offsets=False)

    def run_for_offsets(
        self, executable: Executable, arguments: Sequence[int], regions: Sequence[Region | Blank], name: str
    ) -> NDArray[np.int64]:
        """Like `run`, and returns the offsets of its gathers and the numbers that it read, as the engine takes them."""
        with self._lock:
            self._call(executable, arguments, regions, name, record_offsets=True)
            return np.frombuffer(self._native.offsets(), np.int64)

    def _call(
        self,
        executable: Executable,
        arguments: Sequence[int],
        regions: Sequence[Region | Blank],
        name: str,
        record_offsets: bool,
    ) -> None:
        for argument in arguments:
            if not -(1 << 63) <= argument < 1 << 64:
                raise Error(f"Kernel {name}: the argument {argument} does not fit in 64 bits.")
        words = [operator.index(argument) % (1 << 64) for argument in arguments]
        dram = [_native_region(region, name) for region in regions]
        try:
            self._native.start(executable._image, executable.address_of("kernel"), words, dram, record_offsets)
            while not self._native.resume(_SLICE_MILLISECONDS):
                if call := self._native.pending_call:
                    execute_added_instruction(self._added[call.instruction], call)
        except _spike.IndexTrap as trap:
            value, bound, site = trap.args
            message = f"Kernel {name}: index {value} is out of range for an axis of size {bound}."
            raise IndexTrap(message, value, bound, site) from None
        except _spike.Fault as fault:
            raise Error(f"Kernel {name}: {executable._describe_fault(fault, self._native.pc)}") from None

    @property
    def dram_bytes(self) -> int:
        """What all kernels so far have moved to or from DRAM."""
        return self._native.dram_bytes

    def fallbacks(self) -> dict[str, int]:
        """Counts the vector instructions that have run on Spike's own handlers so far, by mnemonic."""
        with self._lock:
            return {mnemonic.replace("_", "."): count for mnemonic, count in self._native.fallbacks().items()}


def _native_region(region: Region | Blank, kernel: str) -> _spike.Region:
    subject = f"Kernel {kernel}: the region at {region.address:#x}"
    if isinstance(region, Blank):
        data, size_bytes = None, region.size_bytes
    else:
        data, size_bytes = region.data, region.data.size
        if data.dtype != np.uint8 or not data.flags.c_contiguous:
            raise Error(f"{subject} must be a contiguous array of uint8.")
        if region.writable and not data.flags.writeable:
            raise Error(f"{subject} is writable, and its array is read-only.")
    if not 0 <= region.address <= region.address + size_bytes <= 1 << 63:
        raise Error(f"{subject} must lie between 0 and 2**63.")
    return _spike.Region(region.address, size_bytes, data, bool(region.writable))
