"""`togsim validate`: simulates each row of a table of measurements, and prints the errors."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from togsim_command.arguments import ExitStatus, parser_for, status_of
from togsim_command.loading import loading
from togsim_target import PRESET_NAMES, Error, Target, load_target, measurement_of
from togsim_toolchain import OutputFolder

if TYPE_CHECKING:
    from togsim_validation import Outcome, Row

_DTYPES = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16", "int8": "int8"}


def main(arguments: Sequence[str]) -> ExitStatus:
    parser = parser_for("validate", "Compares simulated times with measured ones.")
    parser.set_defaults(target="")
    add = parser.add_argument
    add("table", type=Path, help="a CSV file; without --target, its name must contain a preset's")
    add("--dtype", choices=_DTYPES, help="default: the type in which the target was measured, or fp32")
    add("--rows", type=_slice, default=slice(None), metavar="START:STOP:STEP", help="only these, counted from 0")
    add("--out", type=Path, default=Path(), metavar="DIR", help="where the CSV and the plot go (default: here)")
    options = parser.parse_args(arguments)
    return status_of(lambda: _command(options))


def _slice(text: str) -> slice:
    try:
        chosen = slice(*(int(part) if part else None for part in text.split(":")))
        chosen.indices(0)
    except (TypeError, ValueError):
        raise argparse.ArgumentTypeError(f"{text!r} must be a slice as in Python, such as 0:100 or 1::4") from None
    return chosen


def _preset_for(table: Path) -> str:
    for name in sorted(PRESET_NAMES, key=len, reverse=True):
        # Gemmini's tables need not say the size of its array.
        if name.removesuffix("16") in table.stem.lower():
            return name
    raise Error(f"{table}: its name does not say which chip was measured; give --target")


def _simulate(row: "Row", target: Target, dtype: str, allow_host_ops: bool) -> "Outcome":
    import torch

    from togsim import run
    from togsim_validation import Outcome, build

    try:
        if dtype == "int8" and row.op not in ("gemm", "conv"):
            raise Error("only a gemm or a conv can be in int8; give --dtype")
        model, inputs = build(row.op, row.sizes, getattr(torch, dtype))
        report = run(model, *inputs, target=target, mode="timing", allow_host_ops=allow_host_ops).report
    except (Error, RuntimeError, OverflowError) as error:
        raise Error(f"{row.place}: {row.name}: {error}") from error
    return Outcome(row, row.in_its_unit(report.cycles or 0, report.time_ns or 0))


def _command(options: argparse.Namespace) -> ExitStatus:
    chip = load_target(options.target or _preset_for(options.table), allow_plugins=options.allow_plugins)
    measured = measurement_of(chip)
    target = load_target(chip, {"codegen_profile": measured.profile, **dict(options.set)})
    with loading():
        from togsim_validation import DECIMALS, csv_text, plot, read_table, summary
    rows = read_table(options.table)[options.rows]
    if not rows:
        raise Error(f"--rows selects none of the rows of {options.table}")
    dtype = options.dtype or measured.dtype
    stem, width = f"{options.table.stem}_errors", max(len(row.name) for row in rows)
    print(f"{target.name}, {dtype}, profile {target.codegen_profile}; times in {rows[0].unit}")
    print(f"{'Workload':{width}} {'Measured':>12} {'Simulated':>12} {'Error':>8}")
    outcomes: list[Outcome] = []
    with OutputFolder(options.out, stem, (f"{stem}.csv", f"{stem}.png"), [options.table]) as files:
        for row in rows:
            outcomes.append(outcome := _simulate(row, target, _DTYPES[dtype], options.allow_host_ops))
            times = (f"{each:12,.{DECIMALS[row.unit]}f}" for each in (row.measured, outcome.simulated))
            print(f"{row.name:{width}}", *times, f"{outcome.error:+8.1%}", flush=True)
        files.write(f"{stem}.csv", csv_text(outcomes))
        files.write(f"{stem}.png", plot(outcomes, f"{options.table.name} on {target.name}"))
    print(f"\n{summary(outcomes)}")
    print(f"Wrote {options.out / stem}.csv and {options.out / stem}.png", file=sys.stderr)
    return ExitStatus.GOOD
