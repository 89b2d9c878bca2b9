"""Simulates sampled steps exactly, which gives the error of the table."""

import random
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from togsim_serving.scheduler import StepRecord
from togsim_serving.step import Cost, Step

# By default sampling stops at so many steps, or once it has compiled about so many kernels' worth. Each group of
# sequences has kernels of its own, and the rest of a step counts as several groups.
_USUAL_STEPS, _USUAL_GROUPS, _GROUPS_A_STEP = 6, 24, 3


def replayed(
    records: Sequence[StepRecord], simulate: Callable[[Step], Cost], count: int | None, seed: int
) -> dict[str, Any]:
    """A step is drawn by its share of the time. Errors are the table's, as shares of the exact times."""
    rows = []
    for record in _sampled(records, count, seed):
        step, exact = record.step, simulate(record.step).seconds
        sizes = {"sequences": sum(group.count for group in step.groups), "tokens": step.tokens}
        times = {"table_ms": record.seconds * 1e3, "exact_ms": exact * 1e3, "error": record.seconds / exact - 1}
        rows.append(sizes | times)
    errors = [abs(row["error"]) for row in rows]
    mean = sum(errors) / len(errors) if errors else None
    return {"mean_error": mean, "largest_error": max(errors, default=None), "steps": rows}


def _sampled(records: Sequence[StepRecord], count: int | None, seed: int) -> Iterator[StepRecord]:
    ends = list(accumulate(record.seconds for record in records))
    draw, seen, groups = random.Random(seed).random, set(), 0
    for _ in range(_USUAL_STEPS if count is None else count):
        record = records[min(bisect(ends, draw() * ends[-1]), len(ends) - 1)]
        yield record
        groups += 0 if record.step in seen else _GROUPS_A_STEP + len(record.step.groups)
        seen.add(record.step)
        if count is None and groups >= _USUAL_GROUPS:
            return
