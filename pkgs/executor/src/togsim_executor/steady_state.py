"""Stops simulating a block of launches that keeps repeating, once its time is known well enough."""

import math
import statistics
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

# Three repeats, and this many cycles, even out where refreshes fall and how the operands lie in the banks.
_LEAST_SAMPLES = 3
_LEAST_CYCLES = 200_000
# For twice the standard error of the samples' mean, as a share of it.
_MOST_ERROR = 0.004
_LENGTHS_TRIED = 64


def blocks(kinds: Sequence[Hashable]) -> Iterator[tuple[int, int, int]]:
    """Covers the sequence in order with runs of a block: each run's start, the block's length, and its repeats."""
    later: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index in reversed(range(len(kinds))):
        later[kinds[index]].append(index)
    plain = start = 0
    while start < len(kinds):
        places = later[kinds[start]]
        while places and places[-1] <= start:
            places.pop()
        runs = [(place - start, _repeats(kinds, start, place - start)) for place in places[: -_LENGTHS_TRIED - 1 : -1]]
        length, repeats = max(runs, key=lambda run: run[0] * (run[1] - _LEAST_SAMPLES), default=(1, 1))
        if repeats <= _LEAST_SAMPLES:
            start += 1
            continue
        if plain < start:
            yield plain, start - plain, 1
        yield start, length, repeats
        plain = start = start + length * repeats
    if plain < start:
        yield plain, start - plain, 1


def _repeats(kinds: Sequence[Hashable], start: int, length: int) -> int:
    end = next((at for at in range(start + length, len(kinds)) if kinds[at] != kinds[at - length]), len(kinds))
    return (end - start) // length


def is_settled(cycles: Sequence[int]) -> bool:
    """Whether the repeats that took these cycles may stand for all the others."""
    if len(cycles) < _LEAST_SAMPLES or sum(cycles) < _LEAST_CYCLES:
        return False
    return 2 * statistics.stdev(cycles) / math.sqrt(len(cycles)) <= _MOST_ERROR * statistics.fmean(cycles)
