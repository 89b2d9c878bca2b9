"""What `sweep`, `sensitivity` and `explore` share: their options, and the capture of a model file."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from togsim_command.loading import loading
from togsim_command.progress import Progress
from togsim_command.topology_file import Layer, add_dtype_option, dtype_of, is_topology, read_topology, topology_notes
from togsim_sweep import MOST_POINTS, RecordingFor, Row, read_value
from togsim_target import Error

VALUES_HELP = "or KEY=FIRST..LAST[:STEP]; KEY1,KEY2=A1:A2,B1:B2 moves several keys together"

_RANGE = re.compile(r"(\d{1,18})\.\.(\d{1,18})(?::([1-9]\d{0,17}))?")
# A comma or a colon within brackets, braces or quotes belongs to one value.
_WHOLE = r"\[[^\]]*\]|\{[^}]*\}|\"[^\"]*\""
_STEP, _PART = (re.compile(rf"(?:{_WHOLE}|[^{mark}])+") for mark in ",:")


def add_study_options(parser: argparse.ArgumentParser, kept: str) -> None:
    add_dtype_option(parser)
    add = parser.add_argument
    add("--workers", type=int, metavar="N", help="local processes (default: one a core); 0 runs in this process")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    add("--out", type=Path, metavar="DIR", help=f"keep {kept} there")
    add("--json", action="store_true", help="print the rows as JSON, and nothing else, on standard output")


def capture_whole(options: argparse.Namespace, output: Progress) -> tuple[RecordingFor, list[str]]:
    """The one model of a command, with a topology's layers together, and notes on what was assumed in reading it."""
    path, dtype = options.model, dtype_of(options, [options.model])
    if not is_topology(path):
        return capture(path, options, output), []
    layers = read_topology(path)
    return capture_layers(path, layers, dtype, output), list(topology_notes(layers, dtype))


def capture(path: Path, options: argparse.Namespace, output: Progress) -> RecordingFor:
    with loading():
        from togsim import record_call
        from togsim_command.model_file import blaming, load_model, place_of_model
    model, inputs = load_model(path)
    output.progress(f"Capturing {path.name}", 0, 0)
    with blaming(path, simulating=True):
        return record_call(model, inputs, place_of_model(path), options.allow_host_ops)


def capture_layers(path: Path, layers: Sequence[Layer], dtype: str, output: Progress) -> RecordingFor:
    with loading():
        from togsim import record_call
        from togsim_command.topology_model import topology_model
    output.progress(f"Capturing {path.name}", 0, 0)
    return record_call(*topology_model(layers, dtype, with_values=False), (str(path), 1), allow_host_ops=False)


def noted(row: Row, notes: Sequence[str]) -> Row:
    return row | {"notes": [*row.get("notes", ()), *notes]} if notes else row


def require_a_timed_row(rows: Sequence[Row]) -> None:
    if all("error" in row for row in rows):
        raise Error(f"no point could be timed. The first: {rows[0]['error']}")


def values_by_keys(given: Sequence[tuple[str, str]]) -> dict[tuple[str, ...], list[Any]]:
    """The grid that some options such as `--grid KEY=A,B` describe."""
    grid: dict[tuple[str, ...], list[Any]] = {}
    for names, text in given:
        if (keys := tuple(name.strip() for name in names.split(","))) in grid:
            raise Error(f"{names} is given twice; list all its values in one place")
        grid[keys] = [step for word in _STEP.findall(text) for step in _steps(word.strip(), len(keys))]
    return grid


def _steps(word: str, keys: int) -> Sequence[Any]:
    if match := _RANGE.fullmatch(word):
        span = range(int(match[1]), int(match[2]) + 1, int(match[3] or 1))
        if len(span) > MOST_POINTS:
            raise Error(f"{word} has {len(span):,} values, and a setting takes at most {MOST_POINTS:,}")
        return span
    if not word:
        return []
    parts = [_value(part.strip()) for part in (_PART.findall(word) if keys > 1 else [word])]
    return parts if len(parts) == 1 else [tuple(parts)]


def _value(word: str) -> Any:
    return word.strip('"') if word.startswith('"') else read_value(word)
