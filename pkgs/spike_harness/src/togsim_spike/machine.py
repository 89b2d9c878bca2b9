"""Runs kernels on Spike, for their values."""

import ctypes
import threading
from collections.abc import Sequence

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from togsim_isa_gemmini import AddedInstruction
from togsim_spike import native
from togsim_spike.added import carry_out
from togsim_spike.executable import Executable
from togsim_target import Error, Target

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
    """One core, for any number of launches. `fast=False` gives the same bits from Spike's own vector handlers.

    It also runs the `added` instructions. `poison` is a 32-bit word to fill fresh storage with, in place of a NaN.
    """

    def __init__(
        self, target: Target, fast: bool = True, added: Sequence[AddedInstruction] = (), poison: int | None = None
    ) -> None:
        self._added = added
        self._handle = ctypes.c_void_p()
        self._library = native.library()
        self._lock = threading.Lock()
        settings, failure = native.settings_of(target, added, poison), native.Failure()
        if self._library.togsim_spike_create(settings, len(settings), fast, self._handle, failure):
            raise Error(f"Spike cannot model target {target.name}: {failure.message.decode()}.")

    def __del__(self) -> None:
        if self._handle:
            self._library.togsim_spike_destroy(self._handle)

    def run(
        self, executable: Executable, arguments: Sequence[int], regions: Sequence[Region | Blank], name: str
    ) -> None:
        """Calls `kernel(*arguments)`, which reads and writes the regions' arrays in place. `name` is for errors."""
        with self._lock:
            self._call(executable, arguments, regions, name, record_offsets=False)

    def run_for_offsets(
        self, executable: Executable, arguments: Sequence[int], regions: Sequence[Region | Blank], name: str
    ) -> NDArray[np.int64]:
        """Like `run`, and returns the element offsets of the indirect transfers, as the timing engine takes them."""
        with self._lock:
            self._call(executable, arguments, regions, name, record_offsets=True)
            count = ctypes.c_size_t()
            first = self._library.togsim_spike_offsets(self._handle, count)
            return np.ctypeslib.as_array(first, (count.value,)).copy() if count.value else np.empty(0, np.int64)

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
        words = (ctypes.c_uint64 * len(arguments))(*arguments)
        dram = (native.Region * len(regions))(*(_native_region(region, name) for region in regions))
        entry, failure = executable.address_of("kernel"), native.Failure()
        status = self._library.togsim_spike_start(
            self._handle, executable._image, entry, words, len(words), dram, len(dram), record_offsets, failure
        )
        while status == native.Status.RUNNING:
            status = self._library.togsim_spike_resume(self._handle, _SLICE_MILLISECONDS, failure)
            if request := self._library.togsim_spike_request(self._handle):
                carry_out(self._added[request.contents.instruction], request.contents)
        if status == native.Status.INDEX_TRAP:
            message = f"Kernel {name}: index {failure.value} is out of range for an axis of size {failure.bound}."
            raise IndexTrap(message, failure.value, failure.bound, failure.site)
        if status == native.Status.FAULT:
            raise Error(f"Kernel {name}: {executable._describe(failure)}")

    def fallbacks(self) -> dict[str, int]:
        """How many vector instructions have run on Spike's own handlers so far, by mnemonic."""
        with self._lock:
            lines = self._library.togsim_spike_fallbacks(self._handle).decode().replace("_", ".").splitlines()
        return {mnemonic: int(count) for mnemonic, count in map(str.split, lines)}


def _native_region(region: Region | Blank, kernel: str) -> native.Region:
    if isinstance(region, Blank):
        return native.Region(region.address, None, region.size_bytes, region.writable, False)
    data, place = region.data, f"Kernel {kernel}: the region at {region.address:#x}"
    if data.dtype != np.uint8 or not data.flags.c_contiguous:
        raise Error(f"{place} must be a contiguous array of uint8.")
    if region.writable and not data.flags.writeable:
        raise Error(f"{place} is writable, and its array is read-only.")
    if not 0 <= region.address <= (1 << 63) - data.size:
        raise Error(f"{place} must lie between 0 and 2**63.")
    return native.Region(region.address, data.ctypes.data, data.size, region.writable, False)
