"""What the engine measures of one launch."""

from collections.abc import Mapping

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray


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
    `row_requests` is 0 on DRAM without banks, and `l2_requests` without an L2. `on_chip_bytes` moved
    between tiles and resident tensors in `on_chip_cycles`, and `prefetched_bytes` are among those fetched.
    `tile_bytes` is what transfers wrote to or read from tiles, with their padding, and `remote_bytes` what they moved
    between cores. `tile_events` sums the `events` of every compute tile that ran, and `tile_causes` their `causes`.
    On a network of routers, `link_flits` has what each link carried, and the busiest took `network_cycles` for it.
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
    on_chip_bytes: int
    on_chip_cycles: int
    prefetched_bytes: int
    tile_bytes: int
    remote_bytes: int
    network_cycles: int = 0
    link_flits: tuple[float, ...] = ()
    tile_events: Mapping[str, int] = field(factory=dict, hash=False)
    tile_causes: Mapping[str, int] = field(factory=dict, hash=False)
    units: tuple[UnitTime, ...] = ()
    tracks: tuple[Track, ...] = field(default=(), eq=False)


def round_unit_time(core: int, unit: str, busy: float, stalled: Mapping[str, float]) -> UnitTime:
    """Rounds a unit's times to whole cycles. It rounds their running sum, so the parts never exceed the launch."""
    total, rounded = busy, {}
    for cause, cycles in stalled.items():
        rounded[cause] = round(total + cycles) - round(total)
        total += cycles
    return UnitTime(core, unit, round(busy), rounded)
