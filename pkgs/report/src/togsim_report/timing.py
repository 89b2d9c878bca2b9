"""What happened in a span of the timeline."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from attrs import fields_dict, frozen
from numpy.typing import NDArray

from togsim_target import Target


@frozen(kw_only=True)
class Timing:
    """A span of the timeline, and what happened in it. Busy and waiting cycles are summed over cores and arrays."""

    start_cycle: int
    cycles: int
    read_bytes: int
    write_bytes: int
    row_hits: int
    row_requests: int
    array_busy_cycles: int
    vector_busy_cycles: int
    dma_wait_cycles: int
    useful_bytes: int = 0
    fetched_bytes: int = 0
    l2_hits: int = 0
    l2_requests: int = 0
    on_chip_bytes: int = 0
    on_chip_cycles: int = 0
    prefetched_bytes: int = 0
    network_cycles: int = 0

    @classmethod
    def total(cls, parts: Iterable["Timing"], cycles: int) -> Self:
        """A timeline of so many cycles that holds the parts."""
        listed = list(parts)
        sums = {name: sum(getattr(part, name) for part in listed) for name in fields_dict(Timing)}
        return cls(**sums | {"start_cycle": 0, "cycles": cycles})

    @property
    def end_cycle(self) -> int:
        return self.start_cycle + self.cycles

    @property
    def dram_bytes(self) -> int:
        return self.read_bytes + self.write_bytes

    @property
    def row_hit_rate(self) -> float:
        return self.row_hits / max(self.row_requests, 1)

    @property
    def l2_hit_rate(self) -> float | None:
        return self.l2_hits / self.l2_requests if self.l2_requests else None


@frozen
class Utilisation:
    """Shares of the whole chip's peak, from 0 to 1.

    `array` counts useful multiply-accumulates, against the peak of their type. `array_occupancy` counts the cycles in
    which an array takes an input row, however much of that row or of the weights is padding.
    """

    array: float
    vector: float
    dram: float
    array_occupancy: float

    @classmethod
    def of(cls, timing: Timing, cell_cycles: float, target: Target) -> Self:
        cycles = max(timing.cycles, 1)
        return cls(
            array=cell_cycles / (cycles * target.peak_macs_per_cycle),
            vector=timing.vector_busy_cycles / (cycles * target.num_cores),
            dram=timing.dram_bytes / (cycles * target.dram_bytes_per_cycle),
            array_occupancy=timing.array_busy_cycles / (cycles * target.num_cores * target.num_systolic_array_per_core),
        )


@frozen
class UnitTime:
    """Where the cycles of one core's `vector`, `dma` or `arrayN` went. docs/timing.md defines the causes of stalls."""

    core: int
    unit: str
    busy: int
    stalled: Mapping[str, int]

    def idle(self, cycles: int) -> int:
        return cycles - self.busy - sum(self.stalled.values())

    def to_dict(self, cycles: int) -> dict[str, Any]:
        stalled, idle = dict(self.stalled), self.idle(cycles)
        return {"core": self.core, "unit": self.unit, "busy": self.busy, "stalled": stalled, "idle": idle}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(data["core"], data["unit"], data["busy"], dict(data["stalled"]))


def summed(units: Iterable[UnitTime], target: Target) -> tuple[UnitTime, ...]:
    """One entry for each unit of each of the target's cores, even if it never worked."""
    names = ("vector", "dma", *(f"array{index}" for index in range(target.num_systolic_array_per_core)))
    busy = {(core, name): 0 for core in range(target.num_cores) for name in names}
    stalled: dict[tuple[int, str], Counter[str]] = {key: Counter() for key in busy}
    for unit in units:
        busy[unit.core, unit.unit] += unit.busy
        stalled[unit.core, unit.unit].update(unit.stalled)
    return tuple(UnitTime(*key, cycles, dict(stalled[key])) for key, cycles in busy.items())


@frozen(eq=False)
class Track:
    """When one core's `vector`, `prefetch`, `load`, `store` or `arrayN` worked during a kernel.

    Each row of `spans` has a beginning and an end, in cycles from the kernel's start, the busy cycles between them, and
    the DRAM bytes moved. In a long kernel, one span stands for several events.
    """

    core: int
    unit: str
    spans: NDArray[np.float64]


def track_names(target: Target) -> tuple[str, ...]:
    return (
        "prefetch",
        "load",
        "store",
        *(f"array{index}" for index in range(target.num_systolic_array_per_core)),
        "vector",
    )
