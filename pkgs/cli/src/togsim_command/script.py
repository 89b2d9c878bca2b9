"""The `script` command: runs a Python script that uses the `npu` device, and reports on all that it did."""

import argparse
import builtins
import json
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import ModuleType

from attrs import evolve

from togsim import serving_device, write_report
from togsim_command.arguments import ExitStatus, output_folder, parser_for, status_of, stdout_to_stderr
from togsim_command.output import REPORT_NAMES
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
    with (
        stdout_to_stderr() if options.json else nullcontext(),
        output_folder(options, "report", REPORT_NAMES, targets.first, options.script) as files,
    ):
        with serving_device(targets.session, targets.add), pytorchsim_modules(targets):
            statuses.append(_run_as_main(options.script, arguments))
            last, *others = _noted(targets.reports())
        for number, report in enumerate((last, *others)) if files else ():
            assert files is not None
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


def _run_as_main(path: Path, arguments: Sequence[str]) -> int:
    """The status with which Python would exit."""
    threads = set(threading.enumerate())
    with _as_main(path, arguments) as module:
        try:
            exec(compile(path.read_bytes(), str(path.absolute()), "exec"), vars(module))
            status = 0
        except SystemExit as request:
            if not isinstance(request.code, int | None):
                print(request.code, file=sys.stderr)
            status = int(request.code or 0) if isinstance(request.code, int | None) else 1
        except Error:
            raise
        except Exception as error:
            traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
            status = 1
        for thread in set(threading.enumerate()) - threads:
            # A pool's idle workers end only as Python does.
            if not thread.daemon and not thread.name.startswith("ThreadPoolExecutor"):
                thread.join()
    return status


@contextmanager
def _as_main(path: Path, arguments: Sequence[str]) -> Iterator[ModuleType]:
    module = ModuleType("__main__")
    vars(module).update(__file__=str(path.absolute()), __builtins__=builtins, __cached__=None)
    saved = sys.modules["__main__"], sys.argv, sys.path, sys.stdout, sys.stderr
    sys.modules["__main__"], sys.argv = module, [str(path), *arguments]
    sys.path = [str(path.resolve().parent), *sys.path]
    try:
        yield module
    finally:
        sys.modules["__main__"], sys.argv, sys.path, sys.stdout, sys.stderr = saved
