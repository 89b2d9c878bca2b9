"""Stops simulating a block of launches that keeps repeating, once its time is known well enough."""

import math
import statistics
from collections.abc import Sequence

# Three repeats, and this many cycles, even out where refreshes fall and how the operands lie in the banks.
LEAST_SAMPLES = 3
_LEAST_CYCLES = 200_000
# As addresses move on, the time can drift by a few percent, so samples span this many cycles or half the repeats.
_DRIFT_CYCLES = 1_000_000
# For twice the standard error of the samples' mean, as a share of it.
_MOST_ERROR = 0.004


def is_settled(cycles: Sequence[int], repeats: int) -> bool:
    """Whether the repeats that took these cycles may stand for all of so many."""
    if len(cycles) < LEAST_SAMPLES or sum(cycles) < _LEAST_CYCLES:
        return False
    if sum(cycles) < _DRIFT_CYCLES and 2 * len(cycles) < repeats:
        return False
    return 2 * statistics.stdev(cycles) / math.sqrt(len(cycles)) <= _MOST_ERROR * statistics.fmean(cycles)
