"""Measures the simulator's own speed as ratios between times of this one run, and prints a Markdown table."""

import argparse
import math
import os
import platform
import re
import sys
from functools import partial
from pathlib import Path

import torch

from benchmarks.row import Row
from benchmarks.rows import GROUPS
from benchmarks.serving import serving


def line(row: Row) -> str:
    def figure(number: float) -> str:
        return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"

    def shown(value: float) -> str:
        return f"{figure(value * 1e3)} ms" if row.unit == "s" and value < 1 else f"{figure(value)} {row.unit}"

    limits = {f"at least {row.low:,g}": row.low, f"at most {row.high:g}": row.high < math.inf}
    goal = " and ".join(text for text, applies in limits.items() if applies)
    cells = (row.what, row.workload, f"{shown(row.over)}, {shown(row.under)}", figure(row.over / row.under))
    return f"| {' | '.join(cells)} | {goal}{'' if row.met else ': **missed**'} |"


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/bazel run //benchmarks --", description=__doc__)
    known = [*GROUPS, serving.__name__]
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(known)} (default: all)")
    parser.add_argument("--trace", metavar="FILE.csv", help="Azure's trace, without which `serving` is left out")
    options, groups = parser.parse_args(), dict(GROUPS)
    if options.trace:
        groups[serving.__name__] = partial(serving, Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), options.trace))
    chosen = options.groups or list(groups)
    for name in set(chosen) - set(groups):
        parser.error(f"{name} needs --trace" if name in known else f"{name!r} is none of the groups {', '.join(known)}")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(f"Host: {len(os.sched_getaffinity(0))} cores of {processor()}; PyTorch {torch.__version__}\n")
    print("| Ratio | Workload | Measured | Result | Goal |\n|---|---|---|---|---|", flush=True)
    met = True
    for row in (row for name in chosen for row in groups[name]()):
        print(line(row), flush=True)
        met &= row.met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
