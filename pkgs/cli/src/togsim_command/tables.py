"""Rows of figures as a table, a CSV file and a plot. Whatever is text in them stays text."""

import csv
import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from attrs import frozen
from rich import box
from rich.console import Console
from rich.table import Table

type Rows = Sequence[Mapping[str, Any]]

# Output that goes to a file has no width, and its lines should stay whole.
_FILE_COLUMNS = 400
_MOST_LABELS = 12
_TEXTS = ("figure", "model", "layer", "setting", "also_changes", "error", "host_ops", "notes")


def _columns(rows: Rows) -> list[str]:
    return sorted(dict.fromkeys(key for row in rows for key in row), key=lambda key: key == "error")


def print_table(rows: Rows, file: TextIO, hidden: Collection[str] = ()) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    columns = [key for key in _columns(rows) if key not in hidden]
    for key in columns:
        table.add_column(key, justify="left" if key in _TEXTS else "right", overflow="fold")
    for row in rows:
        table.add_row(*(_shown(key, row.get(key, "")) for key in columns))
    width = None if file.isatty() else _FILE_COLUMNS
    Console(file=file, width=width, markup=False, emoji=False, highlight=False).print(table)


def _shown(key: str, value: object) -> str:
    if isinstance(value, float) and key.endswith(("speedup", "_ratio")):
        return f"{value:.3f}"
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
    marker: str = "o"


@contextmanager
def _drawing(image: io.BytesIO, width: float, height: float) -> Iterator[Any]:
    """A figure of so many inches, which is saved into `image`."""
    # Importing it takes a second, which only a command that plots should pay.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False}):
        yield (figure := Figure(figsize=(width, height), layout="constrained"))
        figure.savefig(image, format="png", dpi=120)


def to_png(charts: Sequence[Chart]) -> bytes:
    with _drawing(image := io.BytesIO(), 6.4 * len(charts), 4.4) as figure:
        for chart, axes in zip(charts, figure.subplots(1, len(charts), squeeze=False)[0], strict=True):
            numeric = all(type(x) in (int, float) for points in chart.lines.values() for x, _ in points)
            for label, points in chart.lines.items():
                shown = sorted(points) if numeric else [(_text(x), y) for x, y in points]
                axes.plot([x for x, _ in shown], [y for _, y in shown], marker=chart.marker, label=label)
            axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
            axes.set_ylim(0, 1.1 * max((y for points in chart.lines.values() for _, y in points), default=1) or 1)
            if not numeric:
                axes.tick_params("x", labelrotation=30, labelrotation_mode="xtick")
            axes.grid(alpha=0.3)
            if any(chart.lines) and len(chart.lines) <= _MOST_LABELS:
                axes.legend(fontsize="small")
    return image.getvalue()


def ratios_to_png(title: str, labels: Sequence[str], series: Mapping[str, Sequence[float]]) -> bytes:
    """A panel for each series, with a bar for each label that starts at a ratio of one."""
    with _drawing(image := io.BytesIO(), 3 + 2.6 * len(series), 1.4 + 0.28 * len(labels)) as figure:
        figure.suptitle(title)
        panels = figure.subplots(1, len(series), sharex=True, sharey=True, squeeze=False)[0]
        for number, (axes, (name, ratios)) in enumerate(zip(panels, series.items(), strict=True)):
            bars = axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=f"C{number}")
            axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios], padding=3, fontsize="small")
            axes.axvline(1, color="black", linewidth=0.8)
            axes.set_xlabel(f"{name}, times the base's")
            axes.use_sticky_edges = False
            axes.margins(x=0.2, y=0.02)
        panels[0].invert_yaxis()
    return image.getvalue()
