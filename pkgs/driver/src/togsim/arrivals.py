"""When requests arrive at a shared chip."""

import math
import random
from itertools import accumulate
from numbers import Integral, Real

from togsim_target import Error

# About a day. The engine counts in doubles, which up to here resolve a few hundredths of a cycle.
_LATEST_NS = 10**14
_MOST_ARRIVALS = 10**7


def poisson_arrivals(rate_per_second: float, count: int, *, seed: int = 0, start_ns: float = 0) -> list[float]:
    """The times, in ns, of `count` requests that arrive independently at that mean rate, drawn from the seed."""
    if not _is_number(rate_per_second) or not 0 < rate_per_second < math.inf:
        raise Error(f"rate_per_second is {rate_per_second!r}, but must be a positive number of requests")
    if not isinstance(count, Integral) or not 0 <= count <= _MOST_ARRIVALS:
        raise Error(f"count is {count!r}, but must be a whole number from 0 to {_MOST_ARRIVALS:,}")
    if not isinstance(seed, Integral):
        raise Error(f"seed is {seed!r}, but must be a whole number")
    # Of this generator's methods, Python promises only that `random` stays the same.
    draw = random.Random(int(seed)).random
    gaps = (-math.log1p(-draw()) * 1e9 / rate_per_second for _ in range(count))
    return list(accumulate(gaps, initial=checked_time(start_ns, "start_ns")))[1:]


def checked_time(time_ns: float, name: str) -> float:
    if not _is_number(time_ns) or not 0 <= time_ns <= _LATEST_NS:
        raise Error(f"{name} is {time_ns!r}, but must be a number of nanoseconds from 0 to {_LATEST_NS:.0e}")
    return float(time_ns)


def checked_stream(stream: int, name: str = "stream") -> int:
    if not isinstance(stream, Integral) or stream < 0:
        raise Error(f"{name} is {stream!r}, but must be a whole number, from 0 up")
    return int(stream)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
