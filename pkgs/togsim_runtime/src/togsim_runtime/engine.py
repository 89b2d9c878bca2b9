"""One timeline of kernel launches."""

import ctypes
import weakref
from collections.abc import Sequence

import numpy as np
from attrs import fields, frozen
from numpy.typing import NDArray

from togsim_runtime.native import check, library, settings
from togsim_runtime.trace import Trace
from togsim_target import Error, Target, TileCost


@frozen
class KernelTiming:
    """What one launch took. Cycles are the core's.

    `read_bytes` and `write_bytes` are what DRAM moved, after any L2. `fetched_bytes` is what the DMA engine asked for,
    in whole requests and both directions, and `useful_bytes` the part of that inside the transfers' clamp boxes.
    `row_requests` is 0 on DRAM without banks, and `l2_requests` without an L2.
    `array_busy_cycles` is summed over arrays.
    """

    start_cycle: int
    cycles: int
    read_bytes: int
    write_bytes: int
    row_hits: int
    row_requests: int
    array_busy_cycles: int
    vector_busy_cycles: int
    dma_wait_cycles: int
    l2_hits: int = 0
    l2_requests: int = 0
    useful_bytes: int = 0
    fetched_bytes: int = 0


class Engine:
    """A core and its memory system. Open rows, refresh and the L2 carry over from one launch to the next."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._cycle = 0
        self._failed_kernel: str | None = None
        self._handle = ctypes.c_void_p()
        check(library().togsim_engine_create(*settings(target), ctypes.byref(self._handle)), f"target {target.name}")
        weakref.finalize(self, library().togsim_engine_destroy, self._handle)

    @property
    def cycle(self) -> int:
        """When the last launch ended."""
        return self._cycle

    def keep_resident(self, address: int, size_bytes: int) -> None:
        """From now on the L2 never evicts these bytes. Their first use still fetches them."""
        place = f"target {self._target.name}"
        if not 0 <= address <= address + size_bytes <= self._target.dram_capacity_bytes:
            raise Error(f"{place}: the {size_bytes} bytes at {address:#x} to keep resident are not inside DRAM")
        check(library().togsim_engine_keep_resident(self._handle, address, size_bytes), place)

    def launch(
        self,
        trace: Trace,
        arguments: Sequence[int],
        tiles: Sequence[TileCost],
        name: str,
        *,
        offsets: NDArray[np.int64] | None = None,
    ) -> KernelTiming:
        """Runs a kernel after those before it. `tiles[i]` is the cost of its compute tile i.

        `offsets` holds, for each indirect transfer in issue order, the final element offset of every position inside
        its clamp box, row-major, with shared axes counted once. Without it, such transfers go to scattered addresses.
        """
        if self._failed_kernel is not None:
            raise Error(f"kernel {name} cannot be timed after kernel {self._failed_kernel} failed; start a new run")
        if offsets is not None:
            if offsets.dtype != np.int64 or offsets.ndim != 1:
                raise Error(f"kernel {name}: offsets must be a flat int64 array, not {offsets.dtype} {offsets.shape}")
            offsets = np.ascontiguousarray(offsets)
        runs = (run for tile in tiles for run in tile.traffic)
        timing = (ctypes.c_int64 * len(fields(KernelTiming)))()
        failure = library().togsim_engine_launch(
            self._handle,
            trace.entry,
            _integers(arguments),
            len(tiles),
            _integers([number for tile in tiles for number in (tile.cycles, len(tile.traffic))]),
            _integers([n for r in runs for n in (r.port, r.array, r.slot, r.rows, r.first_cycle, r.last_cycle)]),
            -1 if offsets is None else offsets.size,
            None if offsets is None else offsets.ctypes.data,
            timing,
        )
        if failure is not None:
            self._failed_kernel = name
        check(failure, f"kernel {name}")
        result = KernelTiming(*timing)
        self._cycle = result.start_cycle + result.cycles
        return result


def _integers(values: Sequence[int]) -> ctypes.Array[ctypes.c_int64]:
    return (ctypes.c_int64 * len(values))(*values)
