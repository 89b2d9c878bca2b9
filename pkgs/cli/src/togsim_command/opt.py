"""The `opt` command, which needs no PyTorch."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from togsim_codegen import GRAPH_PASS_NAMES, run_graph_passes_by_name
from togsim_command.arguments import ExitStatus, parser_for, status_of, target_of
from togsim_graph_ir import is_graph_text
from togsim_passes.pipeline import PASSES, run_passes
from togsim_target import Error
from togsim_toolchain import load_plugins, read_plugins


def main(arguments: Sequence[str]) -> ExitStatus:
    parser = parser_for(
        "opt",
        description="Verifies a file of kernel IR or graph IR, runs compiler passes on it, and prints the result.",
        epilog=f"Kernel passes: {', '.join(PASSES)}. Graph passes: {', '.join(GRAPH_PASS_NAMES)}.",
        runs_a_model=False,
    )
    add = parser.add_argument
    add("file", help="a .mlir or .graph file, such as `compile --out` keeps, or - for standard input")
    add("--pass", dest="passes", action="append", default=[], metavar="NAME", help="repeatable; they run in this order")
    options = parser.parse_args(arguments)
    return status_of(lambda: _command(options))


def _command(options: argparse.Namespace) -> ExitStatus:
    target = target_of(options)
    name = "<stdin>" if options.file == "-" else options.file
    try:
        text = (sys.stdin.buffer.read() if options.file == "-" else Path(name).read_bytes()).decode("utf-8-sig")
    except OSError as error:
        raise Error(f"{name}: cannot read the file: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Error(f"{name}: this is not UTF-8 text; give the IR as text, saved as UTF-8") from None
    if name.endswith(".graph") or is_graph_text(text):
        sys.stdout.write(run_graph_passes_by_name(text, options.passes, target, file=name))
    else:
        sys.stdout.write(run_passes(text, options.passes, target, load_plugins(read_plugins(target)), file_name=name))
    return ExitStatus.GOOD
