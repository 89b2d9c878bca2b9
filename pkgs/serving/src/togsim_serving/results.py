"""What a run shows: its figures, a row for each request, and its course over time."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from togsim_serving.policy import Job
from togsim_serving.scheduler import Run, StepRecord
from togsim_serving.workload import mean_rate

_PERCENTILES = (50, 90, 99)


def _milliseconds(seconds: Iterable[float | None]) -> dict[str, float | None]:
    values = np.array([each for each in seconds if each is not None]) * 1e3
    spread = {f"p{rank}": float(np.percentile(values, rank)) if values.size else None for rank in _PERCENTILES}
    return spread | {"mean": float(values.mean()) if values.size else None}


def _per_token_s(job: Job) -> float | None:
    """The mean after the first token."""
    times = job.token_times_s
    return (times[-1] - times[0]) / (len(times) - 1) if len(times) > 1 else None


def _sequences(record: StepRecord) -> int:
    return sum(group.count for group in record.step.groups)


def figures_of(run: Run, idle_w: float) -> dict[str, Any]:
    jobs, steps = run.jobs, run.steps
    duration_s = steps[-1].start_s + steps[-1].seconds - min(job.request.arrival_s for job in jobs)
    busy_s, joules = sum(each.seconds for each in steps), sum(each.joules for each in steps)
    produced, idle_j = sum(job.produced for job in jobs), idle_w * max(0, duration_s - busy_s)
    return {
        "requests": len(jobs),
        "arrivals_per_s": mean_rate([job.request for job in jobs]),
        "ttft_ms": _milliseconds(job.token_times_s[0] - job.request.arrival_s for job in jobs),
        "tpot_ms": _milliseconds(map(_per_token_s, jobs)),
        "itl_ms": _milliseconds(after - before for job in jobs for before, after in pairwise(job.token_times_s)),
        "latency_ms": _milliseconds(job.token_times_s[-1] - job.request.arrival_s for job in jobs),
        "prompt_tokens": sum(job.request.prompt_tokens for job in jobs),
        "output_tokens": produced,
        "duration_s": duration_s,
        "tokens_per_s": produced / duration_s,
        "requests_per_s": len(jobs) / duration_s,
        "energy_j": joules,
        "idle_energy_j": idle_j,
        "joules_per_token": joules / produced,
        "joules_per_token_with_idle": (joules + idle_j) / produced,
        "steps": len(steps),
        "busy_share": min(1, busy_s / duration_s),
        "mean_batch": sum(_sequences(each) * each.seconds for each in steps) / busy_s,
        "largest_batch": max(map(_sequences, steps)),
        "step_tokens": run.limits.step_tokens,
        "preemptions": sum(job.preemptions for job in jobs),
        "cache_bytes": run.limits.cache_bytes,
        "peak_cache_bytes": max(each.cache_bytes for each in steps),
    }


def request_rows(run: Run) -> Iterator[dict[str, Any]]:
    for number, job in enumerate(run.jobs):
        request, per_token_s = job.request, _per_token_s(job)
        yield {
            "request": number,
            "arrival_s": request.arrival_s,
            "prompt_tokens": request.prompt_tokens,
            "output_tokens": job.produced,
            "queued_ms": ((job.start_s or 0) - request.arrival_s) * 1e3,
            "ttft_ms": (job.token_times_s[0] - request.arrival_s) * 1e3,
            "tpot_ms": "" if per_token_s is None else per_token_s * 1e3,
            "latency_ms": (job.token_times_s[-1] - request.arrival_s) * 1e3,
            "preemptions": job.preemptions,
        }


def course_of(run: Run, intervals: int) -> dict[str, list[float]]:
    """For each of so many equal intervals: its start, and the most that ran, waited and was cached within it."""
    first, last = run.steps[0], run.steps[-1]
    width_s = (last.start_s + last.seconds - first.start_s) / intervals
    peaks = np.zeros((intervals, 3))
    for record in run.steps:
        start, end = (int((record.start_s + after - first.start_s) / width_s) for after in (0, record.seconds))
        span = peaks[start : end + 1]
        np.maximum(span, (_sequences(record), record.waiting, record.cache_bytes), out=span)
    columns = dict(zip(("batch", "waiting", "cache_bytes"), peaks.T.tolist(), strict=True))
    return {"time_s": [first.start_s + number * width_s for number in range(intervals)]} | columns
