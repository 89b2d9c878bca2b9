"""The `llm` command."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from togsim_command.arguments import ExitStatus, output_folder, parser_for, status_of, stdout_to_stderr, target_of
from togsim_command.language_models import add_model_options, check_model_options, count, files_read, study_of
from togsim_command.progress import Progress
from togsim_command.tables import Chart, print_table, to_csv, to_png
from togsim_serving import Step

_MOST_SEQUENCES = 1 << 20
_TITLES = {"prefill": ("Time to first token", "prompt, tokens"), "decode": ("Time per token", "context, tokens")}


def main(arguments: Sequence[str]) -> ExitStatus:
    parser = parser_for("llm", "Times the prefill and the decode steps of a language model, without its weights.")
    add_model_options(parser)
    add = parser.add_argument
    add("--batch", type=count, default=1, help="sequences in each step (default: %(default)s)")
    add("--prefill", type=_counts, metavar="N,...", help="prompt lengths, as in 512,2k")
    add("--decode", type=_counts, metavar="N,...", help="contexts of decode steps, counting the new token")
    add("--out", type=Path, metavar="DIR", help="keep llm.csv, llm.png and each step's report there")
    add("--json", action="store_true", help="print the rows as JSON, and nothing else, on standard output")
    options = parser.parse_args(arguments)
    check_model_options(parser, options)
    if options.batch > _MOST_SEQUENCES:
        parser.error(f"--batch may be at most {_MOST_SEQUENCES:,}")
    if not options.prefill and not options.decode:
        options.prefill, options.decode = [512], [512, 1024, 2048]
    return status_of(lambda: _command(options))


def _counts(text: str) -> list[int]:
    return [count(word) for word in text.split(",")]


def _command(options: argparse.Namespace) -> ExitStatus:
    target, rows = target_of(options), []
    lengths = [("prefill", n, n) for n in options.prefill or ()] + [("decode", 1, n) for n in options.decode or ()]
    steps = [(phase, context, Step.alike(options.batch, tokens, context)) for phase, tokens, context in lengths]
    names = ["llm.csv", "llm.png", *(f"{phase}_{context}.json" for phase, context, _ in steps)]
    with (
        stdout_to_stderr(),
        output_folder(options, "llm", names, target, *files_read(options)) as files,
        Progress() as output,
    ):
        study = study_of(options, target)
        from togsim_llm import row_of

        # A step that cannot run should be refused now, not after the shorter ones.
        for _, context, step in sorted(steps, key=lambda each: -each[1]):
            study.require_room(step)
            if study.options.paging:
                study.options.paging.require(options.batch, context)
        for phase, context, step in steps:
            output.progress(f"Timing {phase} at {context:,} tokens", 0, 0)
            report = study.step(step)
            rows.append({"phase": phase} | row_of(step, report))
            if files:
                files.write(f"{phase}_{context}.json", report.to_json() + "\n")
        if files:
            files.write("llm.csv", to_csv(rows))
            files.write("llm.png", to_png(_charts(rows, f"{target.name}, batch {options.batch}")))
    if options.json:
        print(json.dumps(rows, indent=2))
    else:
        print_table(rows, sys.stdout, hidden=["notes"])
        for note in dict.fromkeys(note for row in rows for note in row.get("notes", ())):
            print(f"Note: {note}")
    return ExitStatus.GOOD


def _charts(rows: Sequence[dict[str, Any]], label: str) -> list[Chart]:
    points = {phase: [(row["context"], row["time_ms"]) for row in rows if row["phase"] == phase] for phase in _TITLES}
    return [Chart(*_TITLES[phase], "milliseconds", {label: points[phase]}) for phase in _TITLES if points[phase]]
