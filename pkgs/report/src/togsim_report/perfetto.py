"""The timeline in the JSON trace format that Perfetto and chrome://tracing open."""

import json
from collections.abc import Iterator
from typing import Any

from togsim_report.bandwidth import dram_rates
from togsim_report.model import Report
from togsim_report.timing import track_names

type _Event = dict[str, Any]

# Each core is a process, and each unit a thread. Ids start at 1, since viewers take 0 for the idle task.
_CHIP = 1
_FIRST_CORE = 2
_SHOWN = ("ops", "source", "module", "macs", "cycles", "read_bytes", "write_bytes", "bound", "mapping", "request")


def to_perfetto(report: Report) -> str:
    events = [*_names(report), *_kernels(report), *_requests(report), *_bandwidth(report)]
    about = {"target": report.target.name, "tool_version": report.tool_version}
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ns", "otherData": about}, separators=(",", ":"))


def _threads(report: Report) -> dict[str, int]:
    return {name: number for number, name in enumerate(("kernels", *track_names(report.target)), 1)}


def _ids(report: Report, core: int, unit: str) -> _Event:
    threads = _threads(report)
    return {"pid": _FIRST_CORE + core, "tid": (_FIRST_CORE + core) * 100 + threads[unit]}


def _ns(report: Report, cycle: float) -> int:
    """Viewers keep whole nanoseconds, and drop a slice that rounding has made overlap the one before."""
    return round(cycle * 1000 / report.target.core_freq_mhz)


def _slice(report: Report, name: str, begin: float, end: float, arguments: _Event) -> _Event:
    first, last = _ns(report, begin), _ns(report, end)
    return {"ph": "X", "name": name, "ts": first / 1000, "dur": (last - first) / 1000, "args": arguments}


def _names(report: Report) -> Iterator[_Event]:
    yield {"ph": "M", "name": "process_name", "pid": _CHIP, "args": {"name": "Chip"}}
    for core in range(report.target.num_cores):
        yield {"ph": "M", "name": "process_name", "pid": _FIRST_CORE + core, "args": {"name": f"Core {core}"}}
        for unit in _threads(report):
            yield {"ph": "M", "name": "thread_name", **_ids(report, core, unit), "args": {"name": unit}}


def _kernels(report: Report) -> Iterator[_Event]:
    for kernel in report.kernels:
        if kernel.timing is None:
            continue
        data, start = kernel.to_dict(report.target), kernel.timing.start_cycle
        whole = _slice(report, kernel.name, start, kernel.timing.end_cycle, {key: data[key] for key in _SHOWN})
        for core in sorted({unit.core for unit in kernel.units}) or [0]:
            yield whole | _ids(report, core, "kernels")
        for track in kernel.tracks:
            ids = _ids(report, track.core, track.unit)
            for begin, end, busy, moved in track.spans.tolist():
                arguments = {"busy_cycles": round(busy)} | ({"dram_bytes": round(moved)} if moved else {})
                yield _slice(report, track.unit, start + begin, start + end, arguments) | ids


def _requests(report: Report) -> Iterator[_Event]:
    for number, request in enumerate(report.requests):
        event = {"name": f"stream {request.stream}", "cat": "request", "id": number + 1, "pid": _CHIP, "tid": _CHIP}
        arguments = {"model": request.name, "waited_ns": request.start_ns - request.arrival_ns}
        yield event | {"ph": "b", "ts": request.arrival_ns / 1000, "args": arguments}
        yield event | {"ph": "e", "ts": request.end_ns / 1000}


def _bandwidth(report: Report) -> Iterator[_Event]:
    for cycle, rate in dram_rates(report):
        gbps = round(rate * report.target.core_freq_mhz / 1000, 2)
        yield {"ph": "C", "name": "DRAM", "pid": _CHIP, "ts": _ns(report, cycle) / 1000, "args": {"GB/s": gbps}}
