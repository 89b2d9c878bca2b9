"""The `script` command: runs a Python script that uses the `npu` device, and reports on all that it did."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from attrs import evolve

from togsim_command.arguments import ExitStatus, output_folder, parser_for, status_of, stdout_to_stderr
from togsim_command.as_main import run_as_main
from togsim_command.loading import loading
from togsim_command.script_targets import ScriptTargets, pytorchsim_modules
from togsim_executor import Mode
from togsim_report import Report, print_report
from togsim_target import Error

# A longer run is shown by its totals.
_MOST_KERNELS_LISTED = 200


def main(arguments: Sequence[str]) -> int:
    parser = parser_for(
        "script",
        "Runs an unmodified Python script that uses the device `npu`, and reports on all that ran there.",
        epilog="Arguments after -- go to the script. The exit status is the script's, or 2 if togsim refuses it.",
    )
    add = parser.add_argument
    add("script", type=Path, help="a Python file")
    add("--mode", default="both", choices=[mode.value for mode in Mode], help="`functional` counts no cycles")
    add("--out", type=Path, metavar="DIR", help="keep the report, as JSON, HTML, CSV and a trace")
    add("--json", action="store_true", help="print the report as JSON, and nothing else, on standard output")
    parser.set_defaults(target=None)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options, unknown = parser.parse_known_args(arguments[:end])
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}. Put the script's own arguments after --")
    options.out = options.out and options.out.absolute()
    statuses: list[int] = []
    return status_of(lambda: _command(options, arguments[end + 1 :], statuses)) or statuses[0]


def _command(options: argparse.Namespace, arguments: Sequence[str], statuses: list[int]) -> ExitStatus:
    """Adds the script's own exit status to `statuses`."""
    if not options.script.is_file():
        raise Error(f"{options.script}: {'this is a folder' if options.script.is_dir() else 'no such file'}")
    targets = ScriptTargets(options)
    with loading():
        from togsim import serving_device, write_report
        from togsim_command.output import REPORT_NAMES
    with (
        stdout_to_stderr() if options.json else nullcontext(),
        output_folder(options, "report", REPORT_NAMES, targets.first, options.script) as files,
    ):
        with serving_device(targets.session, targets.add), pytorchsim_modules(targets):
            statuses.append(run_as_main(options.script, arguments))
            last, *others = _noted(targets.reports())
        if files:
            for number, report in enumerate((last, *others)):
                write_report(report, files, lambda _: None, f"other_runs/{number}/" if number else "")
    if options.json:
        print(json.dumps(last.to_dict() | {"other_runs": [each.to_dict() for each in others]}, indent=2))
    else:
        for report in (*others, last):
            print_report(report, sys.stdout, lists_kernels=len(report.kernels) <= _MOST_KERNELS_LISTED)
    return ExitStatus.GOOD


def _noted(reports: Sequence[Report]) -> list[Report]:
    """The last report, and then the others."""
    *others, last = reports
    note = (
        f"The script made {len(reports)} runs, each on a target or a Simulator of its own. This is the last, and the "
        "JSON has the rest in other_runs."
    )
    return [evolve(last, notes=(*last.notes, note)) if others else last, *others]
