"""The command line: compiles and simulates the model that a Python file defines."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from togsim_command.arguments import (
    MODEL_HELP,
    ExitStatus,
    output_folder,
    parser_for,
    status_of,
    stdout_to_stderr,
    target_of,
)
from togsim_command.debugging import add_flags, inspectors_for, summaries
from togsim_command.loading import loading
from togsim_command.progress import Progress
from togsim_command.tables import Rows, print_table, to_csv
from togsim_command.topology_file import add_dtype_option, dtype_of, is_topology, read_topology, topology_notes
from togsim_executor import Mode
from togsim_report import Report, print_report
from togsim_target import Target


def main(arguments: Sequence[str]) -> ExitStatus:
    options = _parser().parse_args(arguments)
    return status_of(lambda: _command(options))


def _command(options: argparse.Namespace) -> ExitStatus:
    target = target_of(options)
    with loading():
        from togsim_debugging import Finding
    try:
        with stdout_to_stderr():
            report, layers = _simulate(options, target)
    except Finding as finding:
        print(f"FAILED: {finding}", file=sys.stderr)
        return ExitStatus.WRONG_VALUES
    if options.json:
        print(json.dumps(report.to_dict() | {"layers": layers}, indent=2) if layers else report.to_json())
        if report.check:
            print(f"{'Check':<12} {report.check.summary}", file=sys.stderr)
    else:
        if layers:
            print_table(layers, sys.stdout)
        print_report(report, sys.stdout, lists_kernels=not layers, lists_modules=not layers)
    return ExitStatus.WRONG_VALUES if report.check and not report.check.passed else ExitStatus.GOOD


def _parser() -> argparse.ArgumentParser:
    parser = parser_for(
        "compile",
        description="Compiles a PyTorch model for an NPU, runs it for its values, and simulates it for its cycles.",
        epilog="Exit status: 0 good, 1 wrong values, 2 refused input, 3 a fault in togsim.",
    )
    add = parser.add_argument
    add("model", type=Path, help=MODEL_HELP)
    add("--mode", default="both", choices=[mode.value for mode in Mode], help="`both` also checks against PyTorch")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="keep the report, as JSON, HTML, CSV and a trace, and the program's and each kernel's code",
    )
    add("--json", action="store_true", help="print the report as JSON, and nothing else, on standard output")
    add("--no-fast-handlers", action="store_true", help="run every vector instruction on Spike's own, slow handler")
    add_dtype_option(parser)
    add_flags(parser)
    return parser


def _simulate(options: argparse.Namespace, target: Target) -> tuple[Report, Rows]:
    """The report, and a row for each layer of a topology."""
    from togsim import Session
    from togsim_command.model_file import blaming, load_model, place_of_model
    from togsim_command.output import NAMES, KeptFiles
    from togsim_command.topology_model import layer_rows, topology_model
    from togsim_debugging import run_eagerly

    mode, dtype = Mode(options.mode), dtype_of(options, [options.model])
    layers = read_topology(options.model) if is_topology(options.model) else []
    model, inputs = topology_model(layers, dtype, mode.computes_values) if layers else load_model(options.model)
    names = (*NAMES, "layers.csv") if layers else NAMES
    with output_folder(options, "report", names, target, options.model) as files, Progress() as output:
        kept = [KeptFiles(target, files)] if files else []
        inspectors = inspectors_for(options, target, _parser().prog)
        session = Session(
            target,
            mode,
            fast_handlers=not options.no_fast_handlers,
            allow_host_ops=options.allow_host_ops,
            observers=[output, *kept, *inspectors],
        )
        reference = None
        if mode is Mode.BOTH:
            output.progress("Running eager PyTorch", 0, 0)
            with blaming(options.model):
                reference = run_eagerly(model, inputs)
        with blaming(options.model, simulating=True):
            outputs = session.call(model, inputs, place_of_model(options.model))
        report = evolve(session.report(), check=reference.judge(model, inputs, outputs) if reference else None)
        if rows := layer_rows(layers, report):
            report = evolve(report, notes=(*report.notes, *topology_notes(layers, dtype)))
            if files:
                files.write("layers.csv", to_csv(rows))
        for each in kept:
            each.keep_report(report)
    for line in summaries(inspectors, len(report.kernels)):
        print(line, file=sys.stderr)
    return report, rows
