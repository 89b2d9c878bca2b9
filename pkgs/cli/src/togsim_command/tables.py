"""Rows of figures as a table, a CSV file and a plot. Whatever is text in them stays text."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

from attrs import frozen
from rich import box
from rich.console import Console
from rich.table import Table

type Rows = Sequence[Mapping[str, Any]]

# Output that goes to a file has no width, and its lines should stay whole.
_FILE_COLUMNS = 400
_MOST_LABELS = 12


def _columns(rows: Rows) -> list[str]:
    return sorted(dict.fromkeys(key for row in rows for key in row), key=lambda key: key == "error")


def print_table(rows: Rows, file: TextIO) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    columns = _columns(rows)
    for key in columns:
        table.add_column(key, justify="left" if key in ("error", "host_ops", "notes") else "right", overflow="fold")
    for row in rows:
        table.add_row(*(_shown(key, row.get(key, "")) for key in columns))
    width = None if file.isatty() else _FILE_COLUMNS
    Console(file=file, width=width, markup=False, emoji=False, highlight=False).print(table)


def _shown(key: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1%}" if key.endswith("utilisation") else f"{value:,.0f}" if value >= 1e4 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else _text(value)


def _text(value: object) -> str:
    return "; ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def to_csv(rows: Rows) -> str:
    writer = csv.DictWriter(text := io.StringIO(), _columns(rows))
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts as a formula does."""
    if isinstance(value, int | float):
        return value
    text = _text(value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


@frozen
class Chart:
    """Each line has a label, which may be empty, and its points."""

    title: str
    x_label: str
    y_label: str
    lines: Mapping[str, Sequence[tuple[Any, float]]]


def to_png(charts: Sequence[Chart]) -> bytes:
    # Importing it takes a second, which only a command that plots should pay.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(6.4 * len(charts), 4.4), layout="constrained")
        for chart, axes in zip(charts, figure.subplots(1, len(charts), squeeze=False)[0], strict=True):
            numeric = all(type(x) in (int, float) for points in chart.lines.values() for x, _ in points)
            for label, points in chart.lines.items():
                shown = sorted(points) if numeric else [(_text(x), y) for x, y in points]
                axes.plot([x for x, _ in shown], [y for _, y in shown], marker="o", label=label)
            axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
            axes.set_ylim(0, 1.1 * max((y for points in chart.lines.values() for _, y in points), default=1) or 1)
            axes.grid(alpha=0.3)
            if any(chart.lines) and len(chart.lines) <= _MOST_LABELS:
                axes.legend(fontsize="small")
        figure.savefig(image := io.BytesIO(), format="png", dpi=120)
    return image.getvalue()
