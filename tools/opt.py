"""Runs compiler passes on a file of togsim IR, and prints the result."""

import argparse
import os
import sys
from pathlib import Path

from togsim_passes.pipeline import PASSES, run_passes
from togsim_target import Error, load_target


def main() -> int:
    parser = argparse.ArgumentParser(prog="opt", description=__doc__)
    parser.add_argument("file", help="a module of togsim IR, or - for standard input")
    parser.add_argument("--pass", dest="passes", action="append", default=[], choices=list(PASSES), help="repeatable")
    parser.add_argument("--target", default="tpuv3", help="a preset's name or a YAML file")
    arguments = parser.parse_args()
    os.chdir(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    try:
        text = sys.stdin.read() if arguments.file == "-" else Path(arguments.file).read_text(encoding="utf-8")
        print(run_passes(text, arguments.passes, load_target(arguments.target)), end="")
    except (Error, OSError, UnicodeDecodeError) as error:
        print(f"error: {arguments.file}: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
