"""The kernels as CSV, one row each."""

import csv
import io
import json
from typing import Any

from attrs import fields_dict

from togsim_report.model import Report
from togsim_report.timing import Timing, Utilisation

_NAMES = ("name", "ops", "source", "module", "phase", "request", "cores", "macs")
_FIGURES = (*fields_dict(Timing), "row_hit_rate", "l2_hit_rate", "bound", "seeded_indices", "reused_from", "mapping")
_ENERGIES = {"total_j": "energy_j", "static_j": "static_energy_j", "dynamic_j": "dynamic_energy_j"}


def to_csv(report: Report) -> str:
    shares = {name: name if name.endswith("occupancy") else f"{name}_utilisation" for name in fields_dict(Utilisation)}
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["index", *_NAMES, *shares.values(), *_FIGURES, *_ENERGIES.values(), "vector_limit"])
    for index, kernel in enumerate(report.kernels):
        data = report.kernel_to_dict(kernel)
        used = [(data["utilisation"] or {}).get(name) for name in shares]
        figures = [*(data[key] for key in _FIGURES), *((data["energy"] or {}).get(key) for key in _ENERGIES)]
        writer.writerow(map(_cell, [index, *(data[key] for key in _NAMES), *used, *figures, kernel.vector_limit]))
    return text.getvalue()


def _cell(value: Any) -> object:
    """A spreadsheet would run text that starts as a formula does, even after blanks."""
    if isinstance(value, list):
        value = " ".join(value)
    elif isinstance(value, dict):
        value = json.dumps(value)
    if isinstance(value, str) and (value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value
