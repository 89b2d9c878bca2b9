"""The `explore` command."""

import argparse
import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import yaml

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
    capture_whole,
    noted,
    require_a_timed_row,
    values_by_keys,
)
from togsim_command.tables import print_table, to_csv
from togsim_report import front_to_html
from togsim_sweep import Exploration, Goals, Grid, Row, Timer
from togsim_target import Variants
from togsim_toolchain import OutputFolder

_COSTS = ("time_ns", "energy_j", "area_mm2")
_ESTIMATES = "Energy and area are estimates. The report of a design's run says what they have been checked against."


def main(arguments: Sequence[str]) -> ExitStatus:
    parser = parser_for("explore", "Searches a space of hardware settings for the designs that no other beats.")
    add = parser.add_argument
    add("model", type=Path, help=MODEL_HELP)
    add("--space", action="append", required=True, type=setting, metavar="KEY=A,B,...", help=VALUES_HELP)
    add_list = partial(add, action="extend", default=[], type=_names, metavar="FIGURE,...")
    add_list("--minimise", "--minimize", help=f"figures of a sweep's row (default: {','.join(_COSTS)})")
    add_list("--maximise", "--maximize", help="likewise, such as array_utilisation")
    add_list("--limit", metavar="'FIGURE<=N'", help="also >=, < and >; repeatable")
    add("--trials", type=int, default=100, metavar="N", help="different points to time (default: %(default)s)")
    add("--seed", type=int, default=0, metavar="N", help="(default: %(default)s)")
    add("--batch", type=int, default=8, metavar="N", help="points that are chosen and run at a time (default: 8)")
    add_study_options(parser, "trials.csv, explore.html and the front's hardware files")
    options = parser.parse_args(arguments)
    return status_of(lambda: _command(options))


def _names(text: str) -> list[str]:
    return text.removesuffix(",").split(",")


def _command(options: argparse.Namespace) -> ExitStatus:
    timer = Timer(variants_of(options), options.workers, options.scheduler)
    goals = Goals.parse(options.minimise or (() if options.maximise else _COSTS), options.maximise, options.limit)
    space, target = Grid.checked(values_by_keys(options.space)), timer.variants({})
    search = Exploration(space, goals, options.trials, options.seed, options.batch)
    folder = output_folder(options, "explore", ("trials.csv", "explore.html"), target, options.model)
    with stdout_to_stderr(), folder as files, Progress() as output:
        model, notes = capture_whole(options, output)
        rows = [noted(row, notes) for row in search.rows(timer, model, partial(output.progress, "Timing trials"))]
        require_a_timed_row(rows)
        if files:
            _keep(files, f"{options.model.name} on {target.name}", search, rows, timer.variants)
    if options.json:
        print(json.dumps(rows, indent=2))
    elif front := sorted((row for row in rows if row["pareto"]), key=goals.costs):
        shown = {"trial", *space.keys, *goals.objectives, *_COSTS, "power_w", "bound", "notes", "host_ops"}
        print_table(front, sys.stdout, hidden={key for row in front for key in row} - shown)
    print(_outcome(search, rows), file=sys.stderr if options.json else sys.stdout)
    return ExitStatus.GOOD


def _outcome(search: Exploration, rows: Sequence[Row]) -> str:
    front, beyond, failed = (sum(bool(row.get(key)) for row in rows) for key in ("pareto", "breaks", "error"))
    return (
        f"{len(rows):,} trials among {search.space.size:,} points: {front:,} on the Pareto front, {beyond:,} beyond a "
        f"limit, and {failed:,} that could not run." + " No trial is within the limits." * (not front)
    )


def _keep(files: OutputFolder, title: str, search: Exploration, rows: Sequence[Row], variants: Variants) -> None:
    goals, keys = search.goals, search.space.keys
    rows = [row | {"file": f"front/trial_{row['trial']:03}.yml"} if row["pareto"] else row for row in rows]
    for row in rows:
        if row["pareto"]:
            settings = variants({key: row[key] for key in keys}).to_dict()
            settings["name"] += f"_trial_{row['trial']:03}"
            files.write(row["file"], yaml.safe_dump(settings))
    facts = {
        "Result": _outcome(search, rows),
        "Minimised": ", ".join(goals.minimised),
        "Maximised": ", ".join(goals.maximised),
        "Limits": ", ".join(map(str, goals.limits)),
        "Search": f"seed {search.seed}, in batches of {search.batch}",
        "Notes": " ".join(dict.fromkeys(note for row in rows for note in row.get("notes", ()))),
        "Host ops": ", ".join(dict.fromkeys(op for row in rows for op in row.get("host_ops", ()))),
        "Provenance": _ESTIMATES,
    }
    files.write("trials.csv", to_csv(rows))
    shown = [(label, text) for label, text in facts.items() if text]
    files.write("explore.html", front_to_html(f"togsim search: {title}", shown, keys, goals.objectives, rows))
