"""Estimates how much of the DRAM's peak a strided tile gets, from where a sample of its requests falls."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from togsim_ir.axis import ceil_div
from togsim_target import CompilerTarget

type Numbers = NDArray[np.int64]
# The bytes between runs and their count, on each level from the innermost. The last has a count of 0, for no end.
type Walk = tuple[tuple[int, int], ...]

# Of the peak: what a stream reaches in spite of refresh and turnarounds.
_STREAMING = 0.89
# Opening a row and closing the one before share a command bus.
_ROW_COMMAND_CLOCKS = 3
# The controller serves a queue while it fills, so it works on about this many times the queue's depth at once.
_WINDOW_QUEUES = 2
# Streams that meet in a bank drift apart, so they keep at least this share of what they would get alone.
_LEAST_IN_STEP = 0.6
_WINDOWS, _MOST_STRIPES = 6, 1 << 14
# An odd pitch beyond any row, which lands on the banks as evenly as random addresses do.
_FAR_APART = 2_654_435_761
# The address map's own: a primitive polynomial over GF(2) of each degree, and the bits that its hashes take in.
_POLYNOMIALS = (0x1, 0x3, 0x7, 0xB, 0x13, 0x25, 0x43, 0x83, 0x11D, 0x211, 0x409)
_CHANNEL_HASH_BITS, _BANK_HASH_BITS, _HASHED_BURST = 13, 10, 4


@frozen
class Streams:
    """So many cores make the same kind of transfer at once, each so far from the one before."""

    count: int = 1
    apart_bytes: int = 0


@cache
def _remainders(bits: int, shift: int, degree: int) -> Numbers:
    """Of every number of so many bits, shifted left."""
    values = np.arange(1 << bits) << shift
    for bit in reversed(range(degree, bits + shift)):
        values ^= (values >> bit & 1) * (_POLYNOMIALS[degree] << bit - degree)
    return values


def _sample(run_bytes: int, walk: Walk, target: CompilerTarget) -> tuple[Numbers, float]:
    """The addresses within the first channel of its first requests, and a channel's fair share of those runs."""
    request, channels = target.dram_req_size_byte, target.dram_channels
    blocks, wanted = ceil_div(run_bytes, request), _WINDOWS * _WINDOW_QUEUES * target.dram_read_queue_depth
    spanned = ceil_div(blocks, channels) + 1
    runs = max(2, min(ceil_div(wanted * channels, blocks), _MOST_STRIPES // spanned))
    numbers, starts = np.arange(runs), np.zeros(runs, np.int64)
    for pitch, count in walk:
        numbers, position = np.divmod(numbers, count or runs)
        starts += position * pitch
    first = (starts // request)[:, None]
    stripes, own = first // channels + np.arange(spanned), np.int64(0)
    if channels.bit_count() == 1:
        degree = channels.bit_length() - 1
        own = _remainders(_CHANNEL_HASH_BITS, degree, degree)[stripes % (1 << _CHANNEL_HASH_BITS)]
    block = stripes * channels + own
    return stripes[(first <= block) & (block < first + blocks)], runs * blocks / channels


def _located(stripes: Numbers, target: CompilerTarget) -> tuple[Numbers, Numbers, Numbers]:
    """Each one's turn, which picks its pseudo-channel and its bank group; its bank within that group; and its row."""
    columns, banks = max(1, target.dram_page_bytes // target.dram_req_size_byte), target.dram_banks_per_group
    burst = min(columns, {"standard": columns, "bgi": 1, "hashed": _HASHED_BURST}[target.dram_bank_map])
    turns = target.dram_pseudo_channels * target.dram_bank_groups
    row, within = np.divmod(stripes, columns * turns * banks)
    above, turn = np.divmod(within // burst, turns)
    bank = above // (columns // burst)
    if target.dram_bank_map == "hashed" and turns > 1:
        hashed = _remainders(_BANK_HASH_BITS, 0, min(_BANK_HASH_BITS, (turns * banks).bit_length() - 1))[
            row % (1 << _BANK_HASH_BITS)
        ]
        turn, bank = turn ^ hashed % turns, bank ^ hashed // turns
        while above.any():
            turn, above = turn ^ above % turns, above // turns
    return turn, bank, row


@cache
def _strided(run_bytes: int, walk: Walk, streams: int, apart: int, target: CompilerTarget) -> float:
    """In each window of the sample, it finds the resource that the requests keep busy longest."""
    stripes, fair = _sample(run_bytes, walk, target)
    if streams > 1:
        offsets = np.arange(streams) * (apart // (target.dram_channels * target.dram_req_size_byte))
        stripes = (stripes[:, None] + offsets).ravel()[: len(stripes)]
    turn, bank, row = _located(stripes, target)
    units, turns = target.dram_pseudo_channels, target.dram_pseudo_channels * target.dram_bank_groups
    window, bank = np.arange(len(stripes)) // (_WINDOW_QUEUES * target.dram_read_queue_depth), bank * turns + turn
    windows, banks = int(window[-1]) + 1, turns * target.dram_banks_per_group
    # Streams that take turns close each other's rows.
    opens = np.unique((row * banks + bank) * windows + window * (streams > 1), return_index=True)[1]

    def busiest(which: Numbers | slice, resource: Numbers, kinds: int) -> Numbers:
        counts = np.bincount(window[which] * kinds + resource[which], minlength=windows * kinds)
        return np.asarray(counts.reshape(windows, kinds).max(axis=1))

    clocks = np.max(
        [
            busiest(slice(None), turn % units, units) * max(target.dram_ccd_s_clocks, target.dram_bl_clocks),
            busiest(slice(None), turn, turns) * target.dram_ccd_l_clocks,
            busiest(opens, turn % units, units) * max(target.dram_rrd_s_clocks, target.dram_faw_clocks // 4),
            busiest(opens, bank, banks) * target.dram_rc_clocks,
            busiest(opens, 0 * turn, 1) * _ROW_COMMAND_CLOCKS,
        ],
        axis=0,
    ).sum()
    return _STREAMING * min(fair, len(stripes)) * target.dram_bl_clocks / units / float(clocks)


def _rounded(number: float) -> int:
    """Few distinct numbers keep the cache useful."""
    cut = max(0, int(number).bit_length() - 3)
    return int(number) >> cut << cut


def share_of_peak(
    run_bytes: float, levels: Sequence[tuple[int, float]], streams: Streams, target: CompilerTarget
) -> float:
    """For runs of bytes in a nest of `levels`, each a pitch and a count. With none, they start anywhere."""
    if target.dram_type == "simple":
        return 1
    window_bytes = _WINDOW_QUEUES * target.dram_read_queue_depth * target.dram_channels * target.dram_req_size_byte
    run_bytes, count = min(run_bytes, _WINDOWS * window_bytes), streams.count if streams.apart_bytes else 1
    if run_bytes == _WINDOWS * window_bytes and count == 1:
        return _STREAMING
    walk, covered = list[tuple[int, int]](), max(run_bytes, target.dram_req_size_byte)
    *inner, (pitch, _) = levels or [(_FAR_APART, 0)]
    for step, times in inner:
        if (covered := covered * times) >= window_bytes:
            pitch = step
            break
        walk.append((step, 1 << round(times).bit_length() - 1))
    share = partial(_strided, _rounded(max(target.dram_req_size_byte, run_bytes)), (*walk, (pitch, 0)))
    alone = share(1, 0, target)
    return alone if count == 1 else max(share(count, streams.apart_bytes, target), _LEAST_IN_STEP * alone)
