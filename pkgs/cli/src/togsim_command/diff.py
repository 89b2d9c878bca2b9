"""The `diff` command, which needs no PyTorch."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from togsim_report import Summary, print_diff
from togsim_target import Error

_MOST_KERNELS = 20
_REFUSED = 2


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="togsim diff",
        description="Shows how two reports differ in settings, totals, units and kernels.",
        epilog="Exit status: 0 compared, 2 refused input.",
    )
    for side in ("before", "after"):
        parser.add_argument(side, type=Path, help="a report.json, or the folder that --out wrote")
    parser.add_argument("--all", action="store_true", help=f"list every kernel that differs, not only {_MOST_KERNELS}")
    options = parser.parse_args(arguments)
    try:
        before, after = Summary.read(options.before), Summary.read(options.after)
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        return _REFUSED
    print_diff(before, after, sys.stdout, None if options.all else _MOST_KERNELS)
    return 0
