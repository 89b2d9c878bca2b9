"""What the engine measures of one launch."""

from collections.abc import Mapping

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

# In the order in which the library gives them, each after the unit's busy time.
_VECTOR_STALLS = ("launch", "issue", "load", "store", "array")
_DMA_STALLS = ("setup", "dependency", "memory")
_ARRAY_STALLS = ("memory", "weights", "core")
_SPAN_FIELDS = 4


@frozen
class UnitTime:
    """The cycles in which one unit was busy, and stalled by each cause. It was idle for the rest of the launch."""

    core: int
    unit: str
    busy: int
    stalled: Mapping[str, int]


@frozen(eq=False)
class Track:
    """When a unit worked. Each row of `spans` has a first cycle, an end, the busy cycles between, and DRAM bytes."""

    core: int
    unit: str
    spans: NDArray[np.float64]


@frozen
class KernelTiming:
    """What one launch took. Cycles are the core's, and those of units are summed over the launch's cores and arrays.

    `read_bytes` and `write_bytes` are what DRAM moved, after any L2. `fetched_bytes` is what the DMA engine asked for,
    in whole requests and both directions, and `useful_bytes` the part of that inside the transfers' clamp boxes.
    `row_requests` is 0 on DRAM without banks, and `l2_requests` without an L2.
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
    l2_hits: int
    l2_requests: int
    useful_bytes: int
    fetched_bytes: int
    units: tuple[UnitTime, ...] = ()
    tracks: tuple[Track, ...] = field(default=(), eq=False)


def read_activity(core: int, arrays: int, numbers: NDArray[np.float64]) -> tuple[list[UnitTime], list[Track]]:
    """Reads the answer of togsim_engine_activity."""
    names = [f"array{index}" for index in range(arrays)]
    units, tracks, at = [], [], 0
    for unit, causes in (("vector", _VECTOR_STALLS), ("dma", _DMA_STALLS), *((name, _ARRAY_STALLS) for name in names)):
        # Rounding the running sum keeps the parts within the whole.
        parts, exact = [], 0.0
        for time in numbers[at : at + 1 + len(causes)].tolist():
            parts.append(round(exact + time) - round(exact))
            exact += time
        units.append(UnitTime(core, unit, parts[0], dict(zip(causes, parts[1:], strict=True))))
        at += len(parts)
    for unit in ("vector", "load", "store", *names):
        end = at + 1 + int(numbers[at]) * _SPAN_FIELDS
        if end > at + 1:
            tracks.append(Track(core, unit, numbers[at + 1 : end].reshape(-1, _SPAN_FIELDS)))
        at = end
    return units, tracks
