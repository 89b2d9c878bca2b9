"""The report as one web page, which needs no other file and no network."""

import math
from collections.abc import Callable
from typing import Any

from attrs import frozen

from togsim_report.kernel import Kernel
from togsim_report.model import Report
from togsim_report.page.assembly import assemble
from togsim_report.terminal import totals
from togsim_report.timing import track_names

_SCRIPTS = ("report.js", "timeline.js", "charts.js", "energy.js", "kernels.js", "main.js")


@frozen
class Listing:
    """The code of a kernel."""

    ir: str
    assembly: str


def to_html(report: Report, listing_of: Callable[[Kernel], Listing | None] = lambda _: None) -> str:
    return assemble("page.html", _SCRIPTS, _page_data(report, listing_of))


def _page_data(report: Report, listing_of: Callable[[Kernel], Listing | None]) -> dict[str, Any]:
    """Kernels that have the same code or tracks share one copy."""
    data, target = report.to_dict(), report.target
    names = track_names(target)
    texts: dict[str, int] = {}
    numbers: dict[int, int] = {}
    tracks: list[object] = []
    for kernel, entry in zip(report.kernels, data["kernels"], strict=True):
        listing = listing_of(kernel)
        entry["code"] = listing and [texts.setdefault(text, len(texts)) for text in (listing.ir, listing.assembly)]
        if id(kernel.tracks) not in numbers:
            numbers[id(kernel.tracks)] = len(tracks)
            tracks.append(
                [[each.core, names.index(each.unit), each.spans.round(1).ravel().tolist()] for each in kernel.tracks]
            )
        entry["tracks"] = numbers[id(kernel.tracks)]
    bandwidth = target.dram_bytes_per_cycle
    return {
        "report": data,
        "totals": totals(report),
        "trackNames": names,
        "tracks": tracks,
        "texts": list(texts),
        "peakMacs": target.peak_macs_per_cycle,
        "peakBytes": bandwidth if math.isfinite(bandwidth) else None,
        "scratchpadBytes": target.spad_bytes,
    }
