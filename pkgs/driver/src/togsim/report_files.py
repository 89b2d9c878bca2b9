"""Writes a report in each of its forms."""

import os
from collections.abc import Callable
from pathlib import Path

from togsim_report import Kernel, Listing, Report, to_csv, to_html, to_perfetto
from togsim_target import Error
from togsim_toolchain import write_file


def save_report(report: Report, folder: str | os.PathLike[str]) -> None:
    """Writes report.json, report.html, kernels.csv and timeline.perfetto.json, each whole or not at all."""
    if not isinstance(report, Report):
        raise Error(f"this is a {type(report).__name__}, not a report; pass result.report or sim.report")
    write_report(report, Path(folder), lambda _: None)


def write_report(report: Report, folder: Path, listing_of: Callable[[Kernel], Listing | None]) -> None:
    write_file(folder / "report.json", report.to_json() + "\n")
    # A name may hold bytes that are no text.
    write_file(folder / "kernels.csv", to_csv(report).encode(errors="backslashreplace"))
    write_file(folder / "timeline.perfetto.json", to_perfetto(report))
    write_file(folder / "report.html", to_html(report, listing_of))
