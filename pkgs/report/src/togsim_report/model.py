"""The report's values. Only what was measured is stored; totals and ratios are derived, so they cannot disagree."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

from attrs import asdict, evolve, fields_dict, frozen

from togsim_energy import Area, Counts, Energy, Meter, Prices, read_replacements
from togsim_report.kernel import Kernel, cell_cycles
from togsim_report.links import LinkUse
from togsim_report.requests import Request, Stream
from togsim_report.subtotals import Subtotal, by_module, by_phase
from togsim_report.timing import Timing, UnitTime, Utilisation, summed
from togsim_report.verdict import Verdict
from togsim_target import VERSION, Error, Target, load_target

SCHEMA_VERSION = 1

_MEMORY_KEYS = (
    "read_bytes",
    "write_bytes",
    "row_hit_rate",
    "l2_hit_rate",
    "useful_bytes",
    "fetched_bytes",
    "prefetched_bytes",
)


@frozen(kw_only=True)
class HostSeconds:
    """Wall time on the host. The four parts cover the whole call."""

    capture: float = 0.0
    compile: float = 0.0
    functional: float = 0.0
    timing: float = 0.0


@frozen(kw_only=True)
class Report:
    """A run's kernels in launch order. `cycles` is None in a mode that times nothing.

    `tool_version` is that of the togsim that made the report. One that was stored without counts of events has no
    `prices`, and so neither energy nor area.
    """

    target: Target
    mode: str
    cycles: int | None
    kernels: tuple[Kernel, ...]
    kernels_compiled: int
    host_seconds: HostSeconds
    host_ops: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    provenance: tuple[str, ...] = ()
    reused: tuple[str, ...] = ()
    requests: tuple[Request, ...] = ()
    links: tuple[LinkUse, ...] = ()
    peak_dram_bytes: int | None = None
    check: Verdict | None = None
    prices: Prices | None = None
    tool_version: str = VERSION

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
        return Timing.total((kernel.timing for kernel in self.kernels if kernel.timing), self.cycles)

    @property
    def utilisation(self) -> Utilisation | None:
        total = self.total
        return None if total is None else Utilisation.of(total, cell_cycles(self.kernels, self.target), self.target)

    @property
    def units(self) -> tuple[UnitTime, ...]:
        """Each unit of each core, over the whole timeline."""
        return summed((unit for kernel in self.kernels for unit in kernel.units), self.target)

    @property
    def bound(self) -> str | None:
        """The resource that bounds the kernels which take the most of the time."""
        cycles = Counter[str | None]()
        for kernel in self.kernels:
            cycles[kernel.bound(self.target)] += kernel.timing.cycles if kernel.timing else 0
        return max(cycles, key=cycles.__getitem__, default=None)

    @property
    def counts(self) -> Counts:
        """The events of all kernels."""
        total = Counter[str]()
        for kernel in self.kernels:
            total.update(kernel.counts)
        return dict(sorted(total.items()))

    @cached_property
    def _meter(self) -> Meter | None:
        return Meter(self.target, self.prices) if self.prices else None

    @property
    def area_mm2(self) -> Area | None:
        return self._meter.area if self._meter else None

    @property
    def energy(self) -> Energy | None:
        time_ns = self.time_ns
        return None if self._meter is None or time_ns is None else self._meter.energy(self.counts, time_ns)

    @property
    def power_w(self) -> float | None:
        """The mean over the whole run."""
        energy, time_ns = self.energy, self.time_ns
        return energy.total_j * 1e9 / time_ns if energy and time_ns else None

    def energy_of(self, kernel: Kernel) -> Energy | None:
        """Requests may run side by side, so the kernel of one has only its partition's share of the static power."""
        if self._meter is None or kernel.timing is None:
            return None
        time_ns = kernel.timing.cycles * 1000 / self.target.core_freq_mhz
        if kernel.request is not None:
            time_ns *= len(self.target.partitions[self.requests[kernel.request].partition]) / self.target.num_cores
        return self._meter.energy(kernel.counts, time_ns)

    def repriced(self, *, energy_table: str | os.PathLike[str] | None = None, process_nm: float | None = None) -> Self:
        """The same run with another table or at another node. The table's file is read again, and "" means none."""
        if self.prices is None:
            raise Error(f"this report, of togsim {self.tool_version}, has no counts of events; run the model again")
        given = {"energy_table": energy_table, "process_nm": process_nm}
        target = load_target(self.target, {key: value for key, value in given.items() if value is not None})
        prices = Prices.of(target, read_replacements(target), self.prices.instructions)
        outdated = set(self.prices.provenance(self.target))
        provenance = (*(each for each in self.provenance if each not in outdated), *prices.provenance(target))
        return evolve(self, target=target, prices=prices, provenance=provenance)

    @property
    def streams(self) -> tuple[Stream, ...]:
        numbers = sorted({request.stream for request in self.requests})
        return tuple(Stream.of([each for each in self.requests if each.stream == number]) for number in numbers)

    @property
    def by_phase(self) -> dict[str, Subtotal]:
        return by_phase(self.kernels, self.energy_of)

    @property
    def by_module(self) -> dict[str, Subtotal]:
        return by_module(self.kernels, self.energy_of)

    @property
    def seeded_indices(self) -> list[str]:
        """The kernels that were timed on seeded uniform indices, since the real ones were not known."""
        return list(dict.fromkeys(kernel.name for kernel in self.kernels if kernel.seeded_indices))

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data. docs/report.md explains each key."""
        total, utilisation, energy, area = self.total, self.utilisation, self.energy, self.area_mm2
        return {
            "schema_version": SCHEMA_VERSION,
            "tool_version": self.tool_version,
            "target": self.target.to_dict(),
            "mode": self.mode,
            "cycles": self.cycles,
            "time_ns": self.time_ns,
            "macs": self.macs,
            "utilisation": utilisation and asdict(utilisation),
            "dram": {key: total and getattr(total, key) for key in _MEMORY_KEYS},
            "bound": self.bound,
            "energy": energy
            and energy.to_dict() | {"static_by_component": energy.static, "dynamic_by_component": energy.dynamic},
            "power_w": self.power_w,
            "area_mm2": area and area.to_dict(),
            "counts": energy and self.counts,
            "prices": self.prices and self.prices.to_dict(),
            "peak_dram_bytes": self.peak_dram_bytes,
            "check": self.check and self.check.to_dict(),
            "units": total and [unit.to_dict(total.cycles) for unit in self.units],
            "kernels": [self.kernel_to_dict(kernel) for kernel in self.kernels],
            "by_phase": {name: asdict(each) for name, each in self.by_phase.items()},
            "by_module": {name: asdict(each) for name, each in self.by_module.items()},
            "requests": [asdict(request) | {"latency_ns": request.latency_ns} for request in self.requests],
            "streams": [asdict(stream) for stream in self.streams],
            "links": [asdict(link) for link in self.links],
            "seeded_indices": self.seeded_indices,
            "host_ops": list(self.host_ops),
            "notes": list(self.notes),
            "provenance": list(self.provenance),
            "reused": list(self.reused),
            "kernels_compiled": self.kernels_compiled,
            "host_seconds": asdict(self.host_seconds),
        }

    def kernel_to_dict(self, kernel: Kernel) -> dict[str, Any]:
        energy = self.energy_of(kernel)
        return kernel.to_dict(self.target) | {"energy": energy and energy.to_dict()}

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
                kernels=tuple(map(Kernel.from_dict, data["kernels"])),
                kernels_compiled=data["kernels_compiled"],
                host_seconds=HostSeconds(**data["host_seconds"]),
                host_ops=tuple(data["host_ops"]),
                notes=tuple(data.get("notes", ())),
                provenance=tuple(data.get("provenance", ())),
                reused=tuple(data.get("reused", ())),
                requests=tuple(
                    Request(**{name: each[name] for name in fields_dict(Request)}) for each in data.get("requests", ())
                ),
                links=tuple(LinkUse(**each) for each in data.get("links", ())),
                peak_dram_bytes=data.get("peak_dram_bytes"),
                check=Verdict.from_dict(data["check"]) if data.get("check") else None,
                prices=Prices.from_dict(data["prices"]) if data.get("prices") else None,
                tool_version=data.get("tool_version", "unknown"),
            )
        except KeyError as error:
            raise Error(f"this is no togsim report: it lacks the key {error}") from None
        except TypeError as error:
            raise Error(f"this is no togsim report: {error}") from None
