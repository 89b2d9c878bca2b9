"""Writes a report in each of its forms."""

import os
from collections.abc import Callable
from pathlib import Path

from togsim_report import Kernel, Listing, Report, to_csv, to_html, to_perfetto
from togsim_target import Error
from togsim_toolchain import OutputFolder


def save_report(report: Report, folder: str | os.PathLike[str]) -> None:
    """Writes report.json, report.html, kernels.csv and timeline.perfetto.json, in place of an earlier run's."""
    if not isinstance(report, Report):
        raise Error(f"this is a {type(report).__name__}, not a report; pass result.report or sim.report")
    with OutputFolder(Path(folder), "report") as files:
        write_report(report, files, lambda _: None)


def write_report(
    report: Report, files: OutputFolder, listing_of: Callable[[Kernel], Listing | None], prefix: str = ""
) -> None:
    files.write(f"{prefix}report.json", report.to_json() + "\n")
    # A name may hold bytes that are no text.
    files.write(f"{prefix}kernels.csv", to_csv(report).encode(errors="backslashreplace"))
    files.write(f"{prefix}timeline.perfetto.json", to_perfetto(report))
    files.write(f"{prefix}report.html", to_html(report, listing_of))
