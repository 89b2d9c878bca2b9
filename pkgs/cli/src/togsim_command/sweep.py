"""The `sweep` command."""

import argparse
import json
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from togsim_command.arguments import (
    ExitStatus,
    output_folder,
    parser_for,
    setting,
    status_of,
    stdout_to_stderr,
    target_of,
)
from togsim_command.loading import loading
from togsim_command.progress import Progress
from togsim_command.tables import Chart, print_table, to_csv, to_png
from togsim_sweep import MOST_POINTS, Grid, Row, Sweep
from togsim_target import Error

_RANGE = re.compile(r"(\d{1,18})\.\.(\d{1,18})(?::([1-9]\d{0,17}))?")
# A comma within brackets or braces belongs to one value.
_VALUE = re.compile(r"(?:\[[^\]]*\]|\{[^}]*\}|\"[^\"]*\"|[^,])+")


def main(arguments: Sequence[str]) -> ExitStatus:
    parser = parser_for("sweep", "Times a model on every combination of some hardware settings.")
    add = parser.add_argument
    add("model", type=Path, help="a Python file with `model` and `inputs`, or with `Model` and `get_inputs()`")
    add("--grid", action="append", required=True, type=setting, metavar="KEY=A,B,...", help="or KEY=FIRST..LAST[:STEP]")
    add("--workers", type=int, metavar="N", help="local processes (default: one a core); 0 runs in this process")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    add("--out", type=Path, metavar="DIR", help="keep sweep.csv and sweep.png there")
    add("--json", action="store_true", help="print the rows as JSON, and nothing else, on standard output")
    options = parser.parse_args(arguments)
    return status_of(lambda: _command(options))


def _command(options: argparse.Namespace) -> ExitStatus:
    base, grid = target_of(options), _grid(options.grid)
    study = Sweep(base, grid, options.workers, options.scheduler)
    with loading():
        from togsim import record_call
        from togsim_command.model_file import blaming, load_model, place_of_model
    folder = output_folder(options, "sweep", ("sweep.csv", "sweep.png"), base, options.model)
    with stdout_to_stderr(), folder as files, Progress() as output:
        model, inputs = load_model(options.model)
        output.progress("Capturing the model", 0, 0)
        with blaming(options.model, simulating=True):
            recording_for = record_call(model, inputs, place_of_model(options.model), options.allow_host_ops)
        rows = study.rows(recording_for, partial(output.progress, "Timing points"))
        if all("error" in row for row in rows):
            raise Error(f"no point could be timed. The first: {rows[0]['error']}")
        if files:
            files.write("sweep.csv", to_csv(rows))
            files.write("sweep.png", to_png([_chart(f"{options.model.name} on {base.name}", grid, rows)]))
    if options.json:
        print(json.dumps(rows, indent=2))
    else:
        print_table(rows, sys.stdout)
    return ExitStatus.GOOD


def _grid(given: Sequence[tuple[str, str]]) -> Grid:
    values: dict[str, list[Any]] = {}
    for key, text in given:
        if key in values:
            raise Error(f"--grid {key} is given twice; list all its values in one")
        values[key] = [value for word in _VALUE.findall(text) for value in _values(word.strip())]
    return Grid.checked(values)


def _values(word: str) -> Sequence[Any]:
    if match := _RANGE.fullmatch(word):
        span = range(int(match[1]), int(match[2]) + 1, int(match[3] or 1))
        if len(span) > MOST_POINTS:
            raise Error(f"--grid {word} has {len(span):,} values, and a sweep takes at most {MOST_POINTS:,} points")
        return span
    if re.fullmatch(r"-?\d{1,18}(\.\d+)?", word):
        return [float(word) if "." in word else int(word)]
    return [word.strip('"')] if word else []


def _chart(title: str, grid: Grid, rows: Sequence[Row]) -> Chart:
    """Time against the setting with the most values, with a line for each combination of the others."""
    across = max(grid.values, key=lambda key: len(grid.values[key]))
    lines = defaultdict(list)
    for row in rows:
        if "error" not in row:
            label = ", ".join(f"{key}={row[key]}" for key in grid.values if key != across)
            lines[label].append((row[across], row["time_ns"] / 1e3))
    return Chart(title, across, "time, microseconds", lines)
