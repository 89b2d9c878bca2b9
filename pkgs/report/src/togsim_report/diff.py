"""What differs between two reports. It reads their dictionaries, so the files that a target names need not exist."""

import json
import math
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self, TextIO

from attrs import frozen
from rich.table import Table

from togsim_report.model import SCHEMA_VERSION
from togsim_report.terminal import console_for, plain_table
from togsim_target import Error

type _Figures = Mapping[str, float]


@frozen
class Summary:
    """What is compared of one report. A kernel is known by its ops, and by its module or else its source line."""

    settings: Mapping[str, Any]
    totals: _Figures
    units: _Figures
    kernels: _Figures
    joules: _Figures
    areas: _Figures
    kernel_joules: _Figures

    @classmethod
    def read(cls, path: Path) -> Self:
        """From a report.json, or the folder that holds one."""
        path = path / "report.json" if path.is_dir() else path
        try:
            return cls.of(json.loads(path.read_bytes()))
        except OSError as error:
            raise Error(f"cannot read {path}: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise Error(f"{path} is not JSON ({error}); --out and --json write a report") from None
        except Error as error:
            raise Error(f"{path}: {error}") from None

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> Self:
        try:
            if data["schema_version"] != SCHEMA_VERSION:
                raise Error(f"the report has schema version {data['schema_version']}; this reads {SCHEMA_VERSION}")
            if data["cycles"] is None:
                raise Error(f"mode {data['mode']} counts no cycles; make the report in mode timing or both")
            settings = {"togsim": data.get("tool_version", "unknown"), **data["target"]}
            if prices := data.get("prices"):
                settings |= {f"energy_table {key}": prices["entries"][key] for key in prices["replaced"]}
            parts = [(data.get(key) or {}).get("by_component", {}) for key in ("energy", "area_mm2")]
            cycles = _kernels(data, lambda kernel: kernel["cycles"])
            joules = _kernels(data, lambda kernel: kernel["energy"]["total_j"]) if data.get("energy") else {}
            return cls(settings, *map(_checked, (_totals(data), _units(data), cycles, *parts, joules)))
        except KeyError as error:
            raise Error(f"this is no togsim report: it lacks the key {error}") from None
        except (TypeError, AttributeError) as error:
            raise Error(f"this is no togsim report: {error}") from None


def _checked(figures: Mapping[str, Any]) -> _Figures:
    for name, value in figures.items():
        if value is not None and not (isinstance(value, int | float) and abs(value) < math.inf):
            raise Error(f"this is no togsim report: {name} is {value!r}, which is no number")
    return {name: value for name, value in figures.items() if value is not None}


def _totals(data: Mapping[str, Any]) -> dict[str, Any]:
    totals = {key: data[key] for key in ("cycles", "time_ns", "macs")} | {"kernels": len(data["kernels"])}
    totals |= {f"{group}.{key}": value for group in ("dram", "utilisation") for key, value in data[group].items()}
    if energy := data.get("energy"):
        totals |= {"energy_j": energy["total_j"], **{f"energy.{key}": energy[key] for key in ("static_j", "dynamic_j")}}
        totals |= {"power_w": data["power_w"], "area_mm2": data["area_mm2"]["total"]}
    for stream in data.get("streams", ()):
        totals |= {f"stream {stream['stream']} {key}": stream[key] for key in ("p50_ns", "p99_ns")}
    return totals


def _units(data: Mapping[str, Any]) -> dict[str, Any]:
    cycles: Counter[str] = Counter()
    for unit in data.get("units") or ():
        kind = unit["unit"].rstrip("0123456789")
        stalls = {f"{kind} stalled by {cause}": count for cause, count in unit["stalled"].items()}
        cycles.update({f"{kind} busy": unit["busy"], **stalls, f"{kind} idle": unit["idle"]})
    return cycles


def _kernels(data: Mapping[str, Any], figure_of: Callable[[Mapping[str, Any]], Any]) -> dict[str, Any]:
    sums: Counter[str] = Counter()
    for kernel in data["kernels"]:
        sums[f"{kernel.get('module') or kernel['source']}: {', '.join(kernel['ops'])}"] += figure_of(kernel)
    return sums


def print_diff(before: Summary, after: Summary, file: TextIO, most_kernels: int | None = None) -> None:
    """Kernels come by the size of their change."""
    console = console_for(file)
    if before == after:
        console.print("The reports agree in every setting and figure.")
        return
    settings = plain_table("Setting", "Before", "After")
    for key in _changed(before.settings, after.settings):
        settings.add_row(key, *(str(side.settings.get(key, "")) for side in (before, after)))
    kernels, priced = _ranked(before.kernels, after.kernels), _ranked(before.kernel_joules, after.kernel_joules)
    for table in (
        settings,
        _table("Total", list({**before.totals, **after.totals}), before.totals, after.totals),
        _table("Cycles of all units", _changed(before.units, after.units), before.units, after.units),
        _table("Joules of components", _ranked(before.joules, after.joules), before.joules, after.joules),
        _table("Area of components, mm2", _ranked(before.areas, after.areas), before.areas, after.areas),
        _table("Cycles of kernels", kernels[:most_kernels], before.kernels, after.kernels),
        _table("Joules of kernels", priced[:most_kernels], before.kernel_joules, after.kernel_joules),
    ):
        if table.row_count:
            console.print(table)
    if hidden := max(len(each) - len(each[:most_kernels]) for each in (kernels, priced)):
        console.print(f"{hidden:,} more kernels differ by less; --all lists them.")


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return [key for key in {**before, **after} if before.get(key) != after.get(key)]


def _ranked(before: _Figures, after: _Figures) -> list[str]:
    return sorted(_changed(before, after), key=lambda key: -abs(after.get(key, 0) - before.get(key, 0)))


def _table(title: str, keys: list[str], before: _Figures, after: _Figures) -> Table:
    table = plain_table(title, figures=("Before", "After", "Change", "Ratio"))
    for key in keys:
        old, new = before.get(key), after.get(key)
        change = (new or 0) - (old or 0)
        ratio = f"{new / old:.3f}" if old and new is not None else ""
        table.add_row(key, _number(old), _number(new), _number(change, "+") if change else "", ratio)
    return table


def _number(value: float | None, sign: str = "") -> str:
    if value is None:
        return "-"
    return f"{value:{sign},.0f}" if isinstance(value, int) or abs(value) >= 1000 else f"{value:{sign}.4g}"
