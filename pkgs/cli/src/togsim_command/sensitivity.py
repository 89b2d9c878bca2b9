"""The `sensitivity` command."""

import argparse
import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from togsim_command.arguments import (
    MODEL_HELP,
    ExitStatus,
    output_folder,
    parser_for,
    status_of,
    stdout_to_stderr,
    variants_of,
)
from togsim_command.progress import Progress
from togsim_command.study import add_study_options, capture_whole, noted
from togsim_command.tables import print_table, ratios_to_png, to_csv
from togsim_sweep import Row, Timer, sensitivity

_NAMES = ("sensitivity.csv", "sensitivity.png")
_LEAST_GAIN = 1.02
_RATIOS = {"speedup": "speed-up", "area_ratio": "area", "energy_ratio": "energy"}


def main(arguments: Sequence[str]) -> ExitStatus:
    parser = parser_for(
        "sensitivity",
        "Doubles each resource of the chip in turn, and ranks the speed-ups beside their area and energy.",
    )
    parser.add_argument("model", type=Path, help=MODEL_HELP)
    add_study_options(parser, " and ".join(_NAMES))
    options = parser.parse_args(arguments)
    return status_of(lambda: _command(options))


def _command(options: argparse.Namespace) -> ExitStatus:
    timer = Timer(variants_of(options), options.workers, options.scheduler)
    target = timer.variants({})
    title = f"{options.model.name} on {target.name}"
    folder = output_folder(options, "sensitivity", _NAMES, target, options.model)
    with stdout_to_stderr(), folder as files, Progress() as output:
        model, notes = capture_whole(options, output)
        base, rows = sensitivity(timer, model, partial(output.progress, "Timing doublings"))
        base, rows = noted(base, notes), [noted(row, notes) for row in rows]
        if files:
            files.write("sensitivity.csv", to_csv(rows))
            files.write("sensitivity.png", _plot(f"{title}, with each resource doubled", rows))
    figures = f"{base['time_ns']:,.0f} ns, {base['energy_j']:.4g} J, {base['area_mm2']:,.4g} mm2"
    print(
        f"{title}: {figures}, {base['bound']} bound",
        *(f"Note: {note}" for note in base.get("notes", ())),
        *(f"Host op, with no cycles counted: {op}" for op in base.get("host_ops", ())),
        sep="\n",
        file=sys.stderr if options.json else sys.stdout,
    )
    if options.json:
        print(json.dumps(rows, indent=2))
    else:
        print_table(
            rows, sys.stdout, hidden=("base_value", "cycles", "energy_j", "power_w", "area_mm2", "notes", "host_ops")
        )
        print(_advice(rows))
    return ExitStatus.GOOD


def _advice(rows: Sequence[Row]) -> str:
    gains = [row for row in rows if row.get("speedup", 0) >= _LEAST_GAIN]
    if not gains:
        return (
            f"No doubling gains {_LEAST_GAIN - 1:.0%} alone. Latency limits the model, or several resources do at once."
        )
    best = max(gains, key=lambda row: row["speedup"] / row["area_ratio"])
    return (
        f"The most speed for its area comes from {best['setting']}={best['value']}: {best['speedup']:.2f} times as "
        f"fast, in {best['area_ratio']:.2f} times the area and {best['energy_ratio']:.2f} times the energy."
    )


def _plot(title: str, rows: Sequence[Row]) -> bytes:
    timed = [row for row in rows if "error" not in row]
    labels = [f"{row['setting']} = {row['value']:g}" for row in timed]
    return ratios_to_png(title, labels, {name: [row[key] for row in timed] for key, name in _RATIOS.items()})
