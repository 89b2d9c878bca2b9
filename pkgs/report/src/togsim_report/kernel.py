"""One launch in a report."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from attrs import asdict, field, fields_dict, frozen

from togsim_report.limits import busy_shares
from togsim_report.placement import ScratchpadUse, Tensor
from togsim_report.timing import Timing, Track, UnitTime, Utilisation
from togsim_target import MAC_EVENTS, Target

# A kernel that keeps no unit busy for this share of its time is mostly waiting.
_BUSY_SHARE = 0.5
# What a dictionary holds as it is. One from an earlier version may lack any of them.
_PLAIN = ("module", "phase", "cores", "mapping", "seeded_indices", "request", "reused_from")


@frozen(kw_only=True)
class Kernel:
    """One launch. `macs` leaves padding out, and `timing` is None in a mode that times nothing.

    `module` is the path of the `nn.Module` that asked for its first op, and `request` an index into the report's.
    `phase` is `forward`, `backward` or `optimizer`.
    With `seeded_indices`, it was timed on random indices, since the real ones were not known.
    A kernel that was not simulated has the timing of the kernel with the index `reused_from`.
    `counts` has the events that cost energy, by the names in docs/energy.md.
    `vector_cycles` divides the time of its compute tiles by what held the next instruction up.
    `tracks` are for drawing. `notes` and `link_flits` go into the report's own, and no dictionary holds these three.
    """

    name: str
    ops: tuple[str, ...]
    source: str
    macs: int
    timing: Timing | None
    module: str = ""
    phase: str = "forward"
    cores: int = 1
    mapping: Mapping[str, Any] = field(factory=dict, eq=False)
    seeded_indices: bool = False
    request: int | None = None
    reused_from: int | None = None
    tensors: tuple[Tensor, ...] = ()
    scratchpad: ScratchpadUse | None = None
    units: tuple[UnitTime, ...] = field(default=(), hash=False)
    counts: Mapping[str, int] = field(factory=dict, hash=False)
    vector_cycles: Mapping[str, int] = field(factory=dict, hash=False)
    tracks: tuple[Track, ...] = field(default=(), eq=False, repr=False)
    notes: tuple[str, ...] = field(default=(), eq=False, repr=False)
    link_flits: tuple[float, ...] = field(default=(), eq=False, repr=False)

    @property
    def array_macs(self) -> dict[str, int]:
        """What the cells did, padding included, by their type. It is empty unless the kernel was timed."""
        return {name: self.counts[event] for name, event in MAC_EVENTS.items() if self.counts.get(event)}

    def macs_per_cell(self, target: Target) -> float:
        """The rate of the types that it multiplies in, or 1 if there are none."""
        cycles = sum(macs / (target.macs_per_cell(name) or 1) for name, macs in self.array_macs.items())
        return sum(self.array_macs.values()) / cycles if cycles else 1

    def utilisation(self, target: Target) -> Utilisation | None:
        return None if self.timing is None else Utilisation.of(self.timing, cell_cycles([self], target), target)

    def bound(self, target: Target) -> str | None:
        """The resource that is nearest to its limit, or `latency` if each idles for over half of the kernel."""
        if self.timing is None:
            return None
        busy = busy_shares(self.timing, self.units, self.cores, target)
        busiest = max(busy, key=busy.__getitem__)
        return busiest if busy[busiest] >= _BUSY_SHARE else "latency"

    @property
    def vector_limit(self) -> str | None:
        """The kind of unit, or the dependency, that holds its vector code up for longest."""
        return max(self.vector_cycles, key=self.vector_cycles.__getitem__, default=None)

    def to_dict(self, target: Target) -> dict[str, Any]:
        timing, utilisation = self.timing, self.utilisation(target)
        return {
            "name": self.name,
            "ops": list(self.ops),
            "source": self.source,
            "macs": self.macs,
            **{
                name: timing and getattr(timing, name) for name in (*fields_dict(Timing), "row_hit_rate", "l2_hit_rate")
            },
            "utilisation": utilisation and asdict(utilisation),
            "array_types": list(self.array_macs),
            "peak_macs_per_cycle": timing and target.peak_macs_per_cycle * self.macs_per_cell(target),
            "bound": self.bound(target),
            "vector_limit": self.vector_limit,
            "vector_cycles": dict(self.vector_cycles) or None,
            **{name: getattr(self, name) for name in _PLAIN},
            "counts": dict(self.counts) or None,
            "tensors": [asdict(tensor) for tensor in self.tensors],
            "scratchpad": self.scratchpad and asdict(self.scratchpad),
            "units": timing and [unit.to_dict(timing.cycles) for unit in self.units],
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        timing = (
            None
            if data["cycles"] is None
            else Timing(**{name: data[name] for name in fields_dict(Timing) if name in data})
        )
        return cls(
            name=data["name"],
            ops=tuple(data["ops"]),
            source=data["source"],
            macs=data["macs"],
            timing=timing,
            tensors=tuple(Tensor(**each) for each in data.get("tensors", ())),
            scratchpad=ScratchpadUse(**data["scratchpad"]) if data.get("scratchpad") else None,
            units=tuple(map(UnitTime.from_dict, data.get("units") or ())),
            counts=dict(data.get("counts") or {}),
            vector_cycles=dict(data.get("vector_cycles") or {}),
            **{name: data[name] for name in _PLAIN if name in data},
        )


def cell_cycles(kernels: Iterable[Kernel], target: Target) -> float:
    """What their useful multiply-accumulates take, each at the rate of its type.

    A kernel that multiplies on the vector unit, as a depthwise convolution does, takes none of the arrays' time.
    """
    on_arrays = (kernel for kernel in kernels if kernel.timing and kernel.timing.array_busy_cycles)
    return sum(kernel.macs / kernel.macs_per_cell(target) for kernel in on_arrays)
