"""The command line: compiles and simulates the model that a Python file defines."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from togsim import Session
from togsim_command.arguments import ExitStatus, parser_for, status_of, stdout_to_stderr
from togsim_command.debugging import add_flags, inspectors_for, summaries
from togsim_command.model_file import blaming, load_model, place_of_model
from togsim_command.output import CommandOutput
from togsim_debugging import Finding, Verdict, compare, run_eagerly
from togsim_executor import Mode
from togsim_report import Report, print_report
from togsim_target import load_target
from togsim_tile.host import Kernel


def main(arguments: Sequence[str]) -> ExitStatus:
    options = _parser().parse_args(arguments)
    return status_of(lambda: _command(options))


def _command(options: argparse.Namespace) -> ExitStatus:
    try:
        with stdout_to_stderr():
            report, verdict = _simulate(options)
    except Finding as finding:
        print(f"FAILED: {finding}", file=sys.stderr)
        return ExitStatus.WRONG_VALUES
    if options.json:
        print(report.to_json())
    else:
        print_report(report, sys.stdout)
    if verdict is not None:
        line = f"{'Check':<12} {'passed' if verdict.matches else 'FAILED'}: {verdict.summary}"
        print(line, file=sys.stderr if options.json else sys.stdout)
    return ExitStatus.GOOD if verdict is None or verdict.matches else ExitStatus.WRONG_VALUES


def _parser() -> argparse.ArgumentParser:
    parser = parser_for(
        "compile",
        description="Compiles a PyTorch model for an NPU, runs it for its values, and simulates it for its cycles.",
        epilog="Exit status: 0 good, 1 wrong values, 2 refused input, 3 a fault in togsim.",
    )
    add = parser.add_argument
    add("model", type=Path, help="a Python file with `model` and `inputs`, or with `Model` and `get_inputs()`")
    add("--mode", default="both", choices=[mode.value for mode in Mode], help="`both` also checks against PyTorch")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="keep the report, as JSON, HTML, CSV and a trace, and the program's and each kernel's code",
    )
    add("--json", action="store_true", help="print the report as JSON, and nothing else, on standard output")
    add("--no-fast-handlers", action="store_true", help="run every vector instruction on Spike's own, slow handler")
    add_flags(parser)
    return parser


def _simulate(options: argparse.Namespace) -> tuple[Report, Verdict | None]:
    target, mode = load_target(options.target, dict(options.set)), Mode(options.mode)
    model, inputs = load_model(options.model)
    with CommandOutput(target, options.out) as output:
        inspectors = inspectors_for(options, target, _parser().prog)
        session = Session(
            target,
            mode,
            fast_handlers=not options.no_fast_handlers,
            allow_host_ops=options.allow_host_ops,
            observers=[output, *inspectors],
        )
        expected = {}
        if mode is Mode.BOTH:
            output.progress("Running eager PyTorch", 0, 0)
            with blaming(options.model):
                expected = run_eagerly(model, inputs)
        with blaming(options.model, simulating=True):
            outputs = session.call(model, inputs, place_of_model(options.model))
        report = session.report()
        output.keep_report(report)
    for line in summaries(inspectors, len(report.kernels)):
        print(line, file=sys.stderr)
    oracle = "the tile interpreter" if isinstance(model, Kernel) else "eager PyTorch"
    return report, compare({"output": outputs, "inputs": inputs}, expected, oracle) if mode is Mode.BOTH else None
