"""The report as a table of kernels and a few lines of totals."""

from collections.abc import Mapping, Sequence
from typing import TextIO

from attrs import asdict
from rich import box
from rich.console import Console
from rich.table import Table

from togsim_report.kernel import Kernel
from togsim_report.model import Report
from togsim_report.subtotals import Subtotal, outline
from togsim_report.timing import Timing

# Output that goes to a file has no width, and its lines should stay whole.
_FILE_COLUMNS = 200
_MOST_MODULES, _MOST_LINKS = 24, 4


def console_for(file: TextIO) -> Console:
    """Names and paths are the user's text, so nothing in them is markup."""
    width = None if file.isatty() else _FILE_COLUMNS
    return Console(file=file, width=width, markup=False, emoji=False, highlight=False)


def plain_table(*texts: str, figures: Sequence[str] = ()) -> Table:
    """With columns of text, and then columns of figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in texts:
        table.add_column(heading, overflow="fold")
    for heading in figures:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def print_report(report: Report, file: TextIO, lists_kernels: bool = True, lists_modules: bool = True) -> None:
    console = console_for(file)
    if report.kernels and (lists_kernels or report.requests):
        console.print(_stream_table(report) if report.requests else _kernel_table(report))
    modules = outline(report.kernels, report.energy_of, _MOST_MODULES) if lists_modules else {}
    for heading, parts in (("Module", modules), ("Phase", report.by_phase)):
        if len(parts) > 1:
            console.print(_subtotal_table(heading, parts))
    if report.kernels and report.cycles:
        console.print(_unit_table(report, report.cycles))
    for label, text in totals(report):
        console.print(f"{label:<12} {text}", soft_wrap=True)


def _kernel_table(report: Report) -> Table:
    figures = ("MACs",) if report.cycles is None else ("Cycles", "Share", "Array", "Vector", "DRAM", "Bound")
    energies = [report.energy_of(kernel) for kernel in report.kernels]
    table = plain_table("Kernel", "Source", figures=(*figures, *["Energy"] * any(energies)))
    for kernel, energy in zip(report.kernels, energies, strict=True):
        table.add_row(
            kernel.name, kernel.source, *_figures(kernel, report), *[joules(energy.total_j)] if energy else []
        )
    return table


def _subtotal_table(heading: str, parts: Mapping[str, Subtotal]) -> Table:
    cycles = sum(part.cycles or 0 for part in parts.values())
    table = plain_table(heading, figures=("Kernels", "MACs", *(("Cycles", "Share") if cycles else ())))
    if priced := any(part.energy_j is not None for part in parts.values()):
        table.add_column("Energy", justify="right", no_wrap=True)
    for name, part in parts.items():
        timed = (f"{part.cycles or 0:,}", f"{(part.cycles or 0) / cycles:.1%}") if cycles else ()
        table.add_row(
            name or "(top level)", f"{part.kernels:,}", f"{part.macs:,}", *timed, *[joules(part.energy_j or 0)] * priced
        )
    return table


def _stream_table(report: Report) -> Table:
    table = plain_table(figures=("Stream", "Requests", "Mean", "p50", "p99", "Most", "Bytes read", "Written"))
    for each in report.streams:
        times = map(_duration, (each.mean_ns, each.p50_ns, each.p99_ns, each.max_ns))
        table.add_row(str(each.stream), f"{each.requests:,}", *times, f"{each.read_bytes:,}", f"{each.write_bytes:,}")
    return table


def _unit_table(report: Report, cycles: int) -> Table:
    table = plain_table("Core", "Unit", figures=("Busy", "Idle"))
    table.add_column("Stalled by")
    for unit in report.units:
        causes = sorted(unit.stalled.items(), key=lambda item: -item[1])
        stalls = ", ".join(f"{cause} {count / cycles:.1%}" for cause, count in causes if count)
        table.add_row(
            str(unit.core), unit.unit, f"{unit.busy / cycles:.1%}", f"{unit.idle(cycles) / cycles:.1%}", stalls
        )
    return table


def _figures(kernel: Kernel, report: Report) -> list[str]:
    utilisation = kernel.utilisation(report.target)
    if kernel.timing is None or utilisation is None:
        return [f"{kernel.macs:,}"]
    return [
        f"{kernel.timing.cycles:,}",
        f"{kernel.timing.cycles / (report.cycles or 1):.1%}",
        *(f"{share:.0%}" for share in (utilisation.array, utilisation.vector, utilisation.dram)),
        _bound(kernel, report),
    ]


def _bound(kernel: Kernel, report: Report) -> str:
    bound = kernel.bound(report.target) or ""
    return f"{bound}: {kernel.vector_limit}" if bound == "vector" and kernel.vector_limit else bound


def totals(report: Report) -> list[tuple[str, str]]:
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
            ("Arrays", f"{used.array:.1%} of peak in useful MACs, occupied for {used.array_occupancy:.1%}"),
            ("DRAM", f"{used.dram:.1%} of peak; {total.read_bytes:,} bytes read, {total.write_bytes:,} written"),
            ("Memory", _locality(total)),
        ]
    lines += _costs(report) + _placement(report)
    if report.links:
        named = (f"{x.source} to {x.destination} {x.utilisation:.1%}" for x in report.links[:_MOST_LINKS])
        lines.append(("Links", f"the busiest are {', '.join(named)}"))
    if report.peak_dram_bytes:
        capacity = report.target.dram_capacity_bytes
        lines.append(("Footprint", f"{report.peak_dram_bytes:,} bytes of DRAM at the peak, of {capacity:,}"))
    lines += [("Reused", note) for note in report.reused]
    lines += [("Note", note) for note in report.notes]
    lines += [("Provenance", each) for each in report.provenance if report.cycles is not None]
    if report.host_ops:
        lines.append(("Host ops", f"{', '.join(report.host_ops)} (no cycles counted)"))
    seconds = asdict(report.host_seconds)
    lines.append(("Host time", ", ".join(f"{phase} {spent:.2f} s" for phase, spent in seconds.items())))
    return lines + ([("Check", report.check.summary)] if report.check else [])


def _costs(report: Report) -> list[tuple[str, str]]:
    lines, energy, area = [], report.energy, report.area_mm2
    if energy and energy.total_j:
        static = energy.static_j / energy.total_j
        lines.append(("Energy", f"{joules(energy.total_j)}, {static:.0%} of it static; {_shares(energy.by_component)}"))
        lines.append(("Power", f"{report.power_w or 0:,.4g} W on average, with DRAM"))
    if area:
        lines.append(
            ("Area", f"{area.total:,.4g} mm2 at {report.target.process_nm:g} nm; {_shares(area.by_component)}")
        )
    return lines


def _shares(parts: Mapping[str, float]) -> str:
    total, largest_first = sum(parts.values()), sorted(parts.items(), key=lambda item: -item[1])
    return ", ".join(f"{name} {part / total:.0%}" for name, part in largest_first if part > 0.005 * total)


def _placement(report: Report) -> list[tuple[str, str]]:
    tensors = [tensor for kernel in report.kernels for tensor in kernel.tensors]
    written = [tensor for tensor in tensors if tensor.written]
    kept = sum(tensor.space == "scratchpad" for tensor in written)
    prefetched = sum(tensor.space == "prefetched" for tensor in tensors)
    packed = [tensor.size_bytes for tensor in tensors if tensor.packed]
    lines = []
    if kept or prefetched:
        lines.append(
            ("Scratchpad", f"kept {kept:,} of {len(written):,} results, and {prefetched:,} operands were prefetched")
        )
    if packed:
        weights = f"{len(packed):,} weight{'s' * (len(packed) > 1)}"
        lines.append(("Packed", f"{weights} of {sum(packed):,} bytes, before the run and at no cost in cycles"))
    return lines


def _locality(total: Timing) -> str:
    parts = [f"{total.useful_bytes:,} bytes useful of {total.fetched_bytes:,} fetched"]
    if total.row_requests:
        parts.append(f"row hits {total.row_hit_rate:.1%}")
    if total.l2_hit_rate is not None:
        parts.append(f"L2 hits {total.l2_hit_rate:.1%}")
    return ", ".join(parts)


def joules(energy_j: float) -> str:
    units = (("J", 1.0), ("mJ", 1e-3), ("uJ", 1e-6), ("nJ", 1e-9))
    unit, size_j = next((each for each in units if energy_j >= each[1]), units[-1])
    return f"{energy_j / size_j:,.2f} {unit}"


def _duration(time_ns: float) -> str:
    for unit, size_ns in (("s", 1e9), ("ms", 1e6), ("us", 1e3)):
        if time_ns >= size_ns:
            return f"{time_ns / size_ns:.3f} {unit}"
    return f"{time_ns:.0f} ns"
