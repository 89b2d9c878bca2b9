"""The command line: compiles and simulates the model that a Python file defines."""

import argparse
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from enum import IntEnum
from pathlib import Path

from togsim.check import Verdict, compare
from togsim.mode import Mode
from togsim.model_file import blaming, load_model, place_of_model
from togsim.output import CommandOutput
from togsim.reference import run_eagerly
from togsim.session import Session
from togsim_report import Report, print_report
from togsim_target import PRESET_NAMES, Error, load_target


class ExitStatus(IntEnum):
    GOOD = 0
    WRONG_VALUES = 1
    REFUSED = 2
    FAULT = 3


def main(arguments: Sequence[str]) -> ExitStatus:
    options = _parser().parse_args(arguments)
    try:
        with _stdout_to_stderr():
            report, verdict = _simulate(options)
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        return ExitStatus.REFUSED
    except Exception:
        # Python's own status for an uncaught exception would read as wrong values.
        traceback.print_exc()
        print("error: this is a fault in togsim, not in your model", file=sys.stderr)
        return ExitStatus.FAULT
    if options.json:
        print(report.to_json())
    else:
        print_report(report, sys.stdout)
    if verdict is not None:
        line = f"{'Check':<12} {'passed' if verdict.matches else 'FAILED'}: {verdict.summary}"
        print(line, file=sys.stderr if options.json else sys.stdout)
    return ExitStatus.GOOD if verdict is None or verdict.matches else ExitStatus.WRONG_VALUES


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/bazel run //tools:compile --",
        description="Compiles a PyTorch model for an NPU, runs it for its values, and simulates it for its cycles.",
        epilog="Exit status: 0 good, 1 wrong values, 2 refused input, 3 a fault in togsim.",
    )
    add = parser.add_argument
    add("model", type=Path, help="a Python file with `model` and `inputs`, or with `Model` and `get_inputs()`")
    add("--target", default="tpuv3", metavar="NAME|FILE.yml", help=f"{', '.join(PRESET_NAMES)} (default: %(default)s)")
    add("--set", action="append", default=[], type=_setting, metavar="KEY=VALUE", help="override a target setting")
    add("--mode", default="both", choices=[mode.value for mode in Mode], help="`both` also checks against PyTorch")
    add("--out", type=Path, metavar="DIR", help="keep report.json and each kernel's IR, assembly and ELF there")
    add("--json", action="store_true", help="print the report as JSON, and nothing else, on standard output")
    add("--no-fast-handlers", action="store_true", help="run every vector instruction on Spike's own, slow handler")
    return parser


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must be KEY=VALUE, as in vpu_num_lanes=32")
    return key.strip(), value.strip()


def _simulate(options: argparse.Namespace) -> tuple[Report, Verdict | None]:
    target, mode = load_target(options.target, dict(options.set)), Mode(options.mode)
    model, inputs = load_model(options.model)
    with CommandOutput(target, options.out) as output:
        session = Session(target, mode, fast_handlers=not options.no_fast_handlers, observer=output)
        expected = {}
        if mode is Mode.BOTH:
            output.progress("Running eager PyTorch", 0, 0)
            with blaming(options.model):
                expected = run_eagerly(model, inputs)
        with blaming(options.model):
            outputs = session.call(model, inputs, place_of_model(options.model))
        report = session.report()
        output.keep_report(report)
    return report, compare({"output": outputs, "inputs": inputs}, expected) if mode is Mode.BOTH else None


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Keeps whatever the model prints, from Python or below it, out of the report."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
