"""The report's values. Only what was measured is stored; totals and ratios are derived, so they cannot disagree."""

import json
from collections.abc import Mapping
from typing import Any, Self

from attrs import asdict, fields_dict, frozen

from togsim_target import Error, Target, load_target

SCHEMA_VERSION = 1

# A kernel that keeps no unit busy for this share of its time is mostly waiting.
_BUSY_SHARE = 0.5


@frozen(kw_only=True)
class Timing:
    """A span of the timeline, and what happened in it. `array_busy_cycles` is summed over the arrays."""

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


@frozen
class Utilisation:
    """Shares of the peak, from 0 to 1: useful multiply-accumulates, the vector unit's busy time, and DRAM bytes."""

    array: float
    vector: float
    dram: float

    @classmethod
    def of(cls, timing: Timing, macs: int, target: Target) -> Self:
        cycles = max(timing.cycles, 1)
        return cls(
            array=macs / (cycles * target.peak_macs_per_cycle),
            vector=timing.vector_busy_cycles / cycles,
            dram=(timing.read_bytes + timing.write_bytes) / (cycles * target.dram_bytes_per_cycle),
        )


@frozen(kw_only=True)
class Kernel:
    """One launch. `macs` leaves padding out, and `timing` is None in a mode that times nothing.

    A kernel that was not simulated has the timing of the kernel with the index `reused_from`.
    """

    name: str
    ops: tuple[str, ...]
    source: str
    macs: int
    timing: Timing | None
    reused_from: int | None = None

    def utilisation(self, target: Target) -> Utilisation | None:
        return None if self.timing is None else Utilisation.of(self.timing, self.macs, target)

    def bound(self, target: Target) -> str | None:
        """The busiest of `array`, `vector` and `dram`, or `latency` if each idles for over half of the kernel."""
        if self.timing is None:
            return None
        busy = asdict(Utilisation.of(self.timing, self.macs, target))
        # Padding keeps an array busy though it is no useful work.
        busy["array"] = self.timing.array_busy_cycles / max(self.timing.cycles * target.num_systolic_array_per_core, 1)
        busiest = max(busy, key=lambda unit: busy[unit])
        return busiest if busy[busiest] >= _BUSY_SHARE else "latency"


@frozen(kw_only=True)
class HostSeconds:
    """Wall time on the host. The four parts cover the whole call."""

    capture: float = 0.0
    compile: float = 0.0
    functional: float = 0.0
    timing: float = 0.0


@frozen(kw_only=True)
class Report:
    """A run's kernels in launch order. `cycles` is None in a mode that times nothing."""

    target: Target
    mode: str
    cycles: int | None
    kernels: tuple[Kernel, ...]
    kernels_compiled: int
    host_seconds: HostSeconds
    host_ops: tuple[str, ...] = ()
    reused: tuple[str, ...] = ()

    @property
    def time_ns(self) -> float | None:
        return None if self.cycles is None else self.cycles * 1000 / self.target.core_freq_mhz

    @property
    def macs(self) -> int:
        return sum(kernel.macs for kernel in self.kernels)

    @property
    def total(self) -> Timing | None:
        """The whole timeline as one span."""
        if self.cycles is None:
            return None
        timings = [asdict(kernel.timing) for kernel in self.kernels if kernel.timing]
        sums = {name: sum(timing[name] for timing in timings) for name in fields_dict(Timing)}
        return Timing(**sums | {"start_cycle": 0, "cycles": self.cycles})

    @property
    def utilisation(self) -> Utilisation | None:
        total = self.total
        return None if total is None else Utilisation.of(total, self.macs, self.target)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data. docs/usage.md explains each key."""
        total, utilisation = self.total, self.utilisation
        return {
            "schema_version": SCHEMA_VERSION,
            "target": self.target.to_dict(),
            "mode": self.mode,
            "cycles": self.cycles,
            "time_ns": self.time_ns,
            "macs": self.macs,
            "utilisation": utilisation and asdict(utilisation),
            "dram": {
                "read_bytes": total and total.read_bytes,
                "write_bytes": total and total.write_bytes,
                "row_hit_rate": total and total.row_hits / max(total.row_requests, 1),
            },
            "kernels": [self._kernel_dict(kernel) for kernel in self.kernels],
            "host_ops": list(self.host_ops),
            "reused": list(self.reused),
            "kernels_compiled": self.kernels_compiled,
            "host_seconds": asdict(self.host_seconds),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """The report whose `to_dict` gave `data`."""
        try:
            if data["schema_version"] != SCHEMA_VERSION:
                raise Error(f"the report has schema version {data['schema_version']}; this reads {SCHEMA_VERSION}")
            return cls(
                target=load_target(overrides=data["target"]),
                mode=data["mode"],
                cycles=data["cycles"],
                kernels=tuple(_load_kernel(kernel) for kernel in data["kernels"]),
                kernels_compiled=data["kernels_compiled"],
                host_seconds=HostSeconds(**data["host_seconds"]),
                host_ops=tuple(data["host_ops"]),
                reused=tuple(data.get("reused", ())),
            )
        except KeyError as error:
            raise Error(f"this is no togsim report: it lacks the key {error}") from None
        except TypeError as error:
            raise Error(f"this is no togsim report: {error}") from None

    def _kernel_dict(self, kernel: Kernel) -> dict[str, Any]:
        utilisation = kernel.utilisation(self.target)
        return {
            "name": kernel.name,
            "ops": list(kernel.ops),
            "source": kernel.source,
            "macs": kernel.macs,
            **(asdict(kernel.timing) if kernel.timing else dict.fromkeys(fields_dict(Timing))),
            "utilisation": utilisation and asdict(utilisation),
            "bound": kernel.bound(self.target),
            "reused_from": kernel.reused_from,
        }


def _load_kernel(data: Mapping[str, Any]) -> Kernel:
    timing = None if data["cycles"] is None else Timing(**{name: data[name] for name in fields_dict(Timing)})
    return Kernel(
        name=data["name"],
        ops=tuple(data["ops"]),
        source=data["source"],
        macs=data["macs"],
        timing=timing,
        reused_from=data.get("reused_from"),
    )
