"""The errors of a validation, as a summary, a CSV table and a plot."""

import csv
import io
from collections.abc import Sequence
from statistics import fmean

from attrs import frozen
from matplotlib.figure import Figure

from togsim_validation.table import Row

# Enough for a cycle or a nanosecond.
DECIMALS = {"cycles": 0, "ns": 0, "us": 3, "ms": 6}


@frozen
class Outcome:
    row: Row
    simulated: float

    @property
    def error(self) -> float:
        return self.simulated / self.row.measured - 1


def _by_op(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    ops = dict.fromkeys(outcome.row.op for outcome in outcomes)
    return {op: [outcome for outcome in outcomes if outcome.row.op == op] for op in ops}


def _line(label: str, outcomes: Sequence[Outcome]) -> str:
    errors = [outcome.error for outcome in outcomes]
    return (
        f"{label}: mean absolute error {fmean(map(abs, errors)):.1%}, bias {fmean(errors):+.1%}, "
        f"worst {max(errors, key=abs):+.1%}, rows {len(errors)}"
    )


def summary(outcomes: Sequence[Outcome]) -> str:
    groups = _by_op(outcomes)
    return "\n".join(_line(*pair) for pair in [*(groups.items() if len(groups) > 1 else ()), ("All", outcomes)])


def csv_text(outcomes: Sequence[Outcome]) -> str:
    text, unit = io.StringIO(), outcomes[0].row.unit
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["workload", "op", f"measured_{unit}", f"simulated_{unit}", "error"])
    for outcome in outcomes:
        row = outcome.row
        # A spreadsheet would run a name that starts like a formula.
        name = "'" + row.name if row.name.startswith(("=", "+", "-", "@")) else row.name
        writer.writerow(
            [name, row.op, f"{row.measured:.15g}", f"{outcome.simulated:.{DECIMALS[unit]}f}", f"{outcome.error:.4f}"]
        )
    return text.getvalue()


def plot(outcomes: Sequence[Outcome], title: str) -> bytes:
    """A PNG."""
    figure, unit = Figure(figsize=(11, 4.8), layout="constrained"), outcomes[0].row.unit
    times, errors = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    for op, group in _by_op(outcomes).items():
        measured = [outcome.row.measured for outcome in group]
        times.loglog(measured, [outcome.simulated for outcome in group], "o", markersize=4, label=op)
        errors.semilogx(measured, [100 * outcome.error for outcome in group], "o", markersize=4)
    times.plot(ends := times.get_xlim(), ends, color="grey", linewidth=0.8)
    errors.axhline(0, color="grey", linewidth=0.8)
    times.set(xlabel=f"Measured, {unit}", ylabel=f"Simulated, {unit}")
    errors.set(xlabel=f"Measured, {unit}", ylabel="Error, %")
    times.legend()
    figure.suptitle(_line(title, outcomes), parse_math=False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()
