"""The `sweep` command."""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from togsim_command.arguments import (
    MODEL_HELP,
    ExitStatus,
    output_folder,
    parser_for,
    setting,
    status_of,
    stdout_to_stderr,
    variants_of,
)
from togsim_command.progress import Progress
from togsim_command.study import (
    VALUES_HELP,
    add_study_options,
    capture,
    capture_layers,
    noted,
    require_a_timed_row,
    values_by_keys,
)
from togsim_command.tables import Chart, print_table, to_csv, to_png
from togsim_command.topology_file import dtype_of, is_topology, read_topology, topology_notes
from togsim_sweep import Grid, RecordingFor, Row, Sweep, read_points
from togsim_target import Error

# Each plot's figure, its label, and the factor to that label's unit.
_PLOTS = (("time_ns", "time, microseconds", 1e-3), ("energy_j", "energy, millijoules", 1e3))


def main(arguments: Sequence[str]) -> ExitStatus:
    parser = parser_for("sweep", "Times models on every combination of some hardware settings.")
    add = parser.add_argument
    add("models", type=Path, nargs="+", metavar="model", help=MODEL_HELP)
    add("--grid", action="append", default=[], type=setting, metavar="KEY=A,B,...", help=VALUES_HELP)
    add("--points", type=Path, metavar="FILE.csv", help="a column for each setting, and a row for each point")
    add_study_options(parser, "sweep.csv and sweep.png")
    options = parser.parse_intermixed_args(arguments)
    if not options.grid and not options.points and len(options.models) == 1 and not is_topology(options.models[0]):
        parser.error("give --grid, --points or several models")
    return status_of(lambda: _command(options))


def _command(options: argparse.Namespace) -> ExitStatus:
    variants, paths = variants_of(options), _by_name(options.models)
    base, grid = (
        variants({}),
        Grid.checked(values_by_keys(options.grid), options.points and read_points(options.points)),
    )
    study = Sweep(variants, grid, options.workers, options.scheduler)
    folder = output_folder(options, "sweep", ("sweep.csv", "sweep.png"), base, *options.models, options.points or "")
    with stdout_to_stderr(), folder as files, Progress() as output:
        labels, recordings = zip(*_captured(paths, options, output), strict=True)
        numbered = {str(number): recording for number, recording in enumerate(recordings)}
        timed = study.rows(numbered, partial(output.progress, "Timing points"))
        rows = [_labelled(row, labels[int(row.pop("model"))]) for row in timed]
        require_a_timed_row(rows)
        if files:
            title = base.name if len(paths) > 1 else f"{next(iter(paths))} on {base.name}"
            files.write("sweep.csv", to_csv(rows))
            files.write("sweep.png", to_png([_chart(title, grid, rows, *plot) for plot in _PLOTS]))
    if options.json:
        print(json.dumps(rows, indent=2))
    else:
        print_table(rows, sys.stdout, hidden=("dram_read_bytes", "dram_write_bytes", "peak_dram_bytes"))
    return ExitStatus.GOOD


def _captured(
    paths: Mapping[str, Path], options: argparse.Namespace, output: Progress
) -> Iterator[tuple[Row, RecordingFor]]:
    """Each model, or each layer of a topology, with what its rows say of it."""
    dtype = dtype_of(options, list(paths.values()))
    for name, path in paths.items():
        label = {"model": name} if len(paths) > 1 else {}
        if not is_topology(path):
            yield label, capture(path, options, output)
            continue
        for layer in read_topology(path):
            own = {"layer": layer.name, "macs": layer.macs, "notes": list(topology_notes([layer], dtype))}
            yield label | own, capture_layers(path, [layer], dtype, output)


def _labelled(row: Row, label: Row) -> Row:
    return noted({key: value for key, value in label.items() if key != "notes"} | row, label.get("notes", ()))


def _by_name(paths: Sequence[Path]) -> dict[str, Path]:
    """Models go by their files' names, or if two of those agree, by their paths."""
    for name_of in (lambda path: path.name, str):
        if len(named := {name_of(path): path for path in paths}) == len(paths):
            return named
    raise Error("a model is given twice; keep one")


def _chart(title: str, grid: Grid, rows: Sequence[Row], figure: str, label: str, factor: float) -> Chart:
    """A figure against the axis with the most steps, with a line for each combination of the others."""
    labels = tuple(key for key in ("model", "layer") if any(key in row for row in rows))
    across = max(grid.axes, key=lambda axis: len(axis.steps)).keys if grid.axes else labels
    lines = defaultdict(list)
    for row in rows:
        if "error" not in row:
            name = ", ".join(f"{key}={row[key]}" for key in (*labels, *grid.keys) if key in row and key not in across)
            x = row[across[0]] if len(across) == 1 else ":".join(str(row.get(key, "")) for key in across)
            lines[name].append((x, row[figure] * factor))
    return Chart(title, " : ".join(across), label, lines)
