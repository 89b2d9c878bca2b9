"""Measures the simulator's own speed as ratios between times of this one run, and prints a Markdown table."""

import argparse
import os
import platform
import re
import sys
from pathlib import Path

import torch

from benchmarks.row import Row
from benchmarks.rows import GROUPS


def line(row: Row) -> str:
    def figure(number: float) -> str:
        return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"

    def shown(value: float) -> str:
        return f"{figure(value * 1e3)} ms" if row.unit == "s" and value < 1 else f"{figure(value)} {row.unit}"

    goal = f"at least {row.low:,g}" if row.low else f"at most {row.high:g}"
    cells = (row.what, row.workload, f"{shown(row.over)}, {shown(row.under)}", figure(row.over / row.under))
    return f"| {' | '.join(cells)} | {goal}{'' if row.met else ': **missed**'} |"


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/bazel run //benchmarks --", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)} (default: all)")
    chosen = parser.parse_args().groups or list(GROUPS)
    for name in set(chosen) - set(GROUPS):
        parser.error(f"{name!r} is none of the groups {', '.join(GROUPS)}")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(f"Host: {len(os.sched_getaffinity(0))} cores of {processor()}; PyTorch {torch.__version__}\n")
    print("| Ratio | Workload | Measured | Result | Goal |\n|---|---|---|---|---|", flush=True)
    met = True
    for row in (row for name in chosen for row in GROUPS[name]()):
        print(line(row), flush=True)
        met &= row.met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
