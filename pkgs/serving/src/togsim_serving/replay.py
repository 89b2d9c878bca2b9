"""Samples steps to simulate exactly, which gives the error of the table."""

import random
from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from togsim_serving.scheduler import StepRecord
from togsim_serving.step import Step

# By default, sampling stops at so many steps, or at so much effort.
_USUAL_STEPS, _USUAL_EFFORT = 6, 24
# Compiling a group's attention is one unit of effort. The rest of a step takes some, and more for its tokens.
_EFFORT_A_STEP, _TOKENS_AN_EFFORT = 3, 1024


def sampled(records: Sequence[StepRecord], count: int | None, seed: int) -> list[StepRecord]:
    """A step is drawn by its share of the time."""
    ends, draw = list(accumulate(record.seconds for record in records)), random.Random(seed).random
    samples: list[StepRecord] = []
    while len(samples) < (_USUAL_STEPS if count is None else count):
        samples.append(records[min(bisect(ends, draw() * ends[-1]), len(ends) - 1)])
        if count is None and sum(map(_effort, {record.step for record in samples})) >= _USUAL_EFFORT:
            break
    return samples


def _effort(step: Step) -> float:
    return _EFFORT_A_STEP + len(step.groups) + step.tokens / _TOKENS_AN_EFFORT


def errors_of(samples: Sequence[StepRecord], exact_s: Mapping[Step, float]) -> dict[str, Any]:
    """Errors are the table's, as shares of the exact times."""
    rows = [
        {
            "sequences": sum(group.count for group in record.step.groups),
            "tokens": record.step.tokens,
            "table_ms": record.seconds * 1e3,
            "exact_ms": exact_s[record.step] * 1e3,
            "error": record.seconds / exact_s[record.step] - 1,
        }
        for record in samples
    ]
    errors = [abs(row["error"]) for row in rows]
    mean = sum(errors) / len(errors) if errors else None
    return {"mean_error": mean, "largest_error": max(errors, default=None), "steps": rows}
