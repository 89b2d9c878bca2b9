"""What a model gains from twice as much of each resource, and what that costs."""

from togsim_sweep.point import Figures
from togsim_sweep.sweep import Progress, Row
from togsim_sweep.timer import RecordingFor, Timer
from togsim_target import Error, Target

_VECTOR_UNITS = ("add", "mul", "div", "convert", "memory", "cross_lane", "special")
_RESOURCES = (
    "num_systolic_array_per_core",
    "vpu_num_lanes",
    "vpu_vector_length_bits",
    *(f"vpu_{kind}_units" for kind in _VECTOR_UNITS),
    "vpu_spad_size_kb_per_lane",
    "dma_spad_rows_per_cycle",
    "icnt_injection_ports_per_core",
    "dram_channels",
    # Only a target with `simple` DRAM has one, and then its channels add no bandwidth.
    "dram_bandwidth_gbps_total",
    "num_cores",
)


def sensitivity(timer: Timer, model: RecordingFor, progress: Progress) -> tuple[Figures, list[Row]]:
    """The figures of the target as it is, and a row for each doubling: the fastest first, and then the smallest."""
    target = timer.variants({})
    doubled = {key: 2 * getattr(target, key) for key in _RESOURCES if getattr(target, key)}
    total = 1 + len(doubled)
    progress(0, total)
    with timer:
        (base,) = timer.figures([(model, {})], lambda done: progress(done, total))
        if "error" in base:
            raise Error(base["error"])
        if not base["cycles"]:
            raise Error("nothing of the model runs on the NPU, so no resource can speed it up")
        points = [(model, {key: value}) for key, value in doubled.items()]
        results = timer.figures(points, lambda done: progress(1 + done, total))
    rows = []
    for (key, value), figures in zip(doubled.items(), results, strict=True):
        row = {"setting": key, "base_value": getattr(target, key), "value": value}
        if "error" in figures:
            rows.append(row | figures)
        else:
            rows.append(row | _compared(figures, base) | _followers(key, target, timer.variants({key: value})))
    return base, sorted(rows, key=lambda row: (-row.get("speedup", 0), row.get("area_mm2", 0)))


def _compared(figures: Figures, base: Figures) -> Row:
    ratios = {
        # A user's table may make either free.
        name: figures[key] / base[key] if base[key] else 1.0
        for name, key in (("area_ratio", "area_mm2"), ("energy_ratio", "energy_j"))
    }
    kept = ("cycles", "time_ns", "energy_j", "power_w", "area_mm2", "bound", "host_ops", "notes")
    return {
        "speedup": base["time_ns"] / figures["time_ns"],
        **ratios,
        **{key: figures[key] for key in kept if key in figures},
    }


def _followers(key: str, before: Target, after: Target) -> Row:
    """Other settings that changed with this one, as the arrays' sides do with the lanes."""
    old, new = before.to_dict(), after.to_dict()
    changed = [f"{name}={value}" for name, value in new.items() if name != key and value != old[name]]
    return {"also_changes": changed} if changed else {}
