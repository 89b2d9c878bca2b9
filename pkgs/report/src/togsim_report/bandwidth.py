"""DRAM's bandwidth over time."""

from collections import defaultdict
from itertools import accumulate

from togsim_report.model import Report


def dram_rates(report: Report) -> list[tuple[float, float]]:
    """Each cycle at which the rate changes, with the bytes a cycle from there on.

    A transfer's bytes are spread over the time in which it was the oldest in flight. What that would put above the peak
    had moved earlier, while the transfer overlapped others.
    """
    changes: defaultdict[float, float] = defaultdict(float)
    for kernel in report.kernels:
        start = kernel.timing.start_cycle if kernel.timing else 0
        for begin, end, _, moved in (span for track in kernel.tracks for span in track.spans.tolist() if span[3]):
            first = round(start + begin)
            last = max(round(start + end), first + 1)
            changes[first] += moved / (last - first)
            changes[last] -= moved / (last - first)
    cycles, excess = sorted(changes), 0.0
    rates = list(accumulate(changes[cycle] for cycle in cycles))
    for index in reversed(range(len(cycles) - 1)):
        length = cycles[index + 1] - cycles[index]
        excess += rates[index] * length
        rates[index] = min(excess / length, report.target.dram_bytes_per_cycle)
        excess -= rates[index] * length
    return [(cycle, max(round(rate, 3), 0)) for cycle, rate in zip(cycles, rates, strict=True)]
