"""The report as a table of kernels and a few lines of totals."""

from typing import TextIO

from attrs import asdict
from rich import box
from rich.console import Console
from rich.table import Table

from togsim_report.model import Kernel, Report

# Output that goes to a file has no width, and its lines should stay whole.
_FILE_COLUMNS = 200


def print_report(report: Report, file: TextIO) -> None:
    # Names and paths are the user's text, so nothing in them is markup.
    width = None if file.isatty() else _FILE_COLUMNS
    console = Console(file=file, width=width, markup=False, emoji=False, highlight=False)
    if report.kernels:
        console.print(_kernel_table(report))
    for label, text in _totals(report):
        console.print(f"{label:<12} {text}", soft_wrap=True)


def _kernel_table(report: Report) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Kernel", overflow="fold")
    table.add_column("Source", overflow="fold")
    if report.cycles is None:
        table.add_column("MACs", justify="right")
    else:
        for heading in ("Cycles", "Share", "Array", "Vector", "DRAM", "Bound"):
            table.add_column(heading, justify="right", no_wrap=True)
    for kernel in report.kernels:
        table.add_row(kernel.name, kernel.source, *_figures(kernel, report))
    return table


def _figures(kernel: Kernel, report: Report) -> list[str]:
    utilisation = kernel.utilisation(report.target)
    if kernel.timing is None or utilisation is None:
        return [f"{kernel.macs:,}"]
    return [
        f"{kernel.timing.cycles:,}",
        f"{kernel.timing.cycles / (report.cycles or 1):.1%}",
        *(f"{share:.0%}" for share in asdict(utilisation).values()),
        kernel.bound(report.target) or "",
    ]


def _totals(report: Report) -> list[tuple[str, str]]:
    lines = [
        ("Target", f"{report.target.name} at {report.target.core_freq_mhz:g} MHz"),
        ("Kernels", f"{len(report.kernels)}, of {report.macs:,} MACs; {report.kernels_compiled} newly compiled"),
    ]
    total, used, time_ns = report.total, report.utilisation, report.time_ns
    if total is None or used is None or time_ns is None:
        lines.append(("Total time", f"not simulated in mode {report.mode}"))
    else:
        lines += [
            ("Total time", f"{_duration(time_ns)} ({total.cycles:,} cycles)"),
            ("Utilisation", f"arrays {used.array:.1%}, vector unit {used.vector:.1%}, DRAM {used.dram:.1%}"),
            ("DRAM", f"{total.read_bytes:,} bytes read, {total.write_bytes:,} written"),
        ]
    if assumed := report.target.tiling_dram != "actual" and dict(report.target.tiling_dram):
        settings = ", ".join(f"{key}={value}" for key, value in assumed.items() if value != "")
        lines.append(("Tiled for", f"{settings}; --set tiling_dram=actual tiles for this DRAM"))
    lines += [("Reused", note) for note in report.reused]
    if report.host_ops:
        lines.append(("Host ops", f"{', '.join(report.host_ops)} (no cycles counted)"))
    seconds = asdict(report.host_seconds)
    return [*lines, ("Host time", ", ".join(f"{phase} {spent:.2f} s" for phase, spent in seconds.items()))]


def _duration(time_ns: float) -> str:
    for unit, size_ns in (("s", 1e9), ("ms", 1e6), ("us", 1e3)):
        if time_ns >= size_ns:
            return f"{time_ns / size_ns:.3f} {unit}"
    return f"{time_ns:.0f} ns"
