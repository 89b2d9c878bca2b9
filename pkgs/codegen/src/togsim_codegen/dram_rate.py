"""Estimates how much of the DRAM's peak a strided tile gets."""

from collections import Counter
from functools import cache

from togsim_ir.axis import ceil_div
from togsim_target import CompilerTarget

# Of the peak: what a stream reaches in spite of refresh and turnarounds.
_STREAMING = 0.87
# Opening a row and closing the one before share a command bus.
_ROW_COMMAND_CLOCKS = 3
# A request to a bank in use waits for half of that row cycle on average, and then for its own.
_ROW_CYCLES_PER_CLASH = 1.5
_MOST_SAMPLES = 128
# An odd pitch beyond any row, which lands on the banks as evenly as random addresses do.
_FAR_APART = 2_654_435_761


def _bank_of(stripe: int, target: CompilerTarget) -> tuple[int, int, int]:
    """The pseudo-channel, bank group and row (counted through the banks) of a channel's nth request, unhashed."""
    columns, units = target.dram_page_bytes // target.dram_req_size_byte, target.dram_pseudo_channels
    burst = min(columns, {"standard": columns, "bgi": 1, "hashed": 4}[target.dram_bank_map])
    turns = units * target.dram_bank_groups
    above, turn = divmod(stripe // burst, turns)
    return turn % units, turn // units, above // (columns // burst)


@cache
def _strided(run_bytes: int, pitch: int, target: CompilerTarget) -> float:
    """Takes about one queue's worth of a channel's requests, and finds the resource that they keep busy longest."""
    stripe = target.dram_channels * target.dram_req_size_byte
    share, length = min(1, run_bytes / stripe), ceil_div(run_bytes, stripe)
    runs = max(2, min(round(target.dram_read_queue_depth / share), _MOST_SAMPLES) // length)
    rows = Counter(_bank_of(run * pitch // stripe + step, target) for run in range(runs) for step in range(length))
    clocks: Counter[object] = Counter()
    for (unit, group, row), count in rows.items():
        requests = round(1000 * count * share)
        opened = min(1000, requests)
        clocks["bus", unit] += requests * target.dram_ccd_s_clocks
        clocks["group", unit, group] += requests * target.dram_ccd_l_clocks
        clocks["opening", unit] += opened * max(target.dram_rrd_s_clocks, target.dram_faw_clocks // 4)
        clocks["bank", unit, group, row % target.dram_banks_per_group] += opened * target.dram_rc_clocks
        clocks["commands"] += opened * _ROW_COMMAND_CLOCKS
    least, clashes = 1000 * runs * length * share * target.dram_bl_clocks / target.dram_pseudo_channels, 0.0
    if target.dram_bank_map == "hashed":
        # The hash spreads any pitch evenly, but a run that starts on new rows may find their banks in use.
        opening = sum(clocks["opening", unit] for unit in range(target.dram_pseudo_channels))
        clocks = Counter({"opening": opening // target.dram_pseudo_channels, "commands": clocks["commands"]})
        turns = target.dram_pseudo_channels * target.dram_bank_groups
        fresh = min(1, pitch / (turns * target.dram_channels * target.dram_page_bytes))
        clashes = (
            1000
            * runs
            * share
            * fresh
            * _ROW_CYCLES_PER_CLASH
            * target.dram_rc_clocks
            / (turns * target.dram_banks_per_group)
        )
    return _STREAMING * least / max(least + clashes, *clocks.values())


def share_of_peak(run_bytes: float, pitch: int | None, target: CompilerTarget) -> float:
    """For runs of bytes that start `pitch` apart, or anywhere if that is None."""
    if target.dram_type == "simple":
        return 1
    if run_bytes >= _MOST_SAMPLES * target.dram_channels * target.dram_req_size_byte or pitch == 0:
        return _STREAMING
    # Few distinct lengths keep the cache useful.
    whole = max(target.dram_req_size_byte, int(run_bytes))
    rounded = whole >> (cut := max(0, whole.bit_length() - 2)) << cut
    return _strided(rounded, pitch or _FAR_APART, target)
