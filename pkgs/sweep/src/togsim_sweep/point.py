"""One point of a sweep: a recording, timed on a design."""

import pickle
from functools import lru_cache
from typing import Any, Self

from attrs import evolve, field, frozen

from togsim_energy import Meter, Prices
from togsim_executor import Design, Recording, time_recording
from togsim_target import Error, Technology
from togsim_toolchain import build_id, digest

type Figures = dict[str, Any]


@frozen
class Workload:
    """A recording with its digest, which is worked out once however many points use it."""

    key: str
    recording: Recording = field(eq=False)

    @classmethod
    def of(cls, recording: Recording) -> Self:
        return cls(digest(recording), recording)


def unpriced(design: Design) -> Design:
    """The design without what decides only its energy and area, so that a change to those times nothing again."""
    usual = Technology(name=design.target.name)
    target = evolve(design.target, process_nm=usual.process_nm, energy_table=usual.energy_table, file_notes=())
    return evolve(design, target=target, energy_entries={})


def time_point(workload: Workload, design: Design) -> Figures:
    """Its figures have the counts of events, which `priced` turns into energy."""
    report = time_recording(workload.recording, design, keeps_programs=True)
    total, used = report.total, report.utilisation
    assert total is not None and used is not None and report.prices is not None
    figures: Figures = {
        "cycles": report.cycles,
        "time_ns": report.time_ns,
        "dram_read_bytes": total.read_bytes,
        "dram_write_bytes": total.write_bytes,
        "peak_dram_bytes": report.peak_dram_bytes,
        "array_utilisation": used.array,
        "vector_utilisation": used.vector,
        "dram_utilisation": used.dram,
        "bound": report.bound,
        "counts": report.counts,
        "instructions": report.prices.instructions,
    }
    if len(phases := report.by_phase) > 1:
        figures |= {f"{phase}_cycles": part.cycles for phase, part in phases.items()}
    return figures | {key: list(lines) for key in ("host_ops", "notes") if (lines := getattr(report, key))}


def priced(figures: Figures, design: Design) -> Figures:
    if "error" in figures:
        return figures
    rest = dict(figures)
    cycles, time_ns, bound, counts = (rest.pop(key) for key in ("cycles", "time_ns", "bound", "counts"))
    meter = Meter(design.target, Prices.of(design.target, design.energy_entries, rest.pop("instructions")))
    energy_j = meter.energy(counts, time_ns).total_j
    costs = {"energy_j": energy_j, "power_w": energy_j * 1e9 / time_ns if time_ns else 0, "area_mm2": meter.area.total}
    if notes := [*design.target.file_notes, *rest.pop("notes", ())]:
        rest["notes"] = notes
    return {"cycles": cycles, "time_ns": time_ns, **costs, "bound": bound, **rest}


def own_build() -> str:
    return build_id(__name__.partition(".")[0])


def figures_or_error(workload: Workload, design: Design, build: str) -> Figures:
    """A point that fails must not stop the others. `build` identifies the togsim of the process that asks."""
    try:
        if build != own_build():
            raise Error("a worker has another build of togsim or LLVM; install the same one everywhere")
        return time_point(workload, design)
    except Error as error:
        return {"error": str(error)}
    except Exception as error:
        return {"error": f"a fault in togsim: {type(error).__name__}: {error}"}


_unpickled = lru_cache(maxsize=2)(pickle.loads)


def time_pickled(workload: bytes, design: bytes, build: str) -> Figures:
    """What a worker runs. It unpacks a workload once, however many of its points it gets."""
    return figures_or_error(_unpickled(workload), pickle.loads(design), build)
