"""Continuous batching: after each step, the next is formed from the requests that are there by then."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from attrs import frozen

from togsim_serving.batch import Limits, NextBatch, Queues
from togsim_serving.grouping import Grouping
from togsim_serving.policy import Job, Policy
from togsim_serving.state import StateLayout
from togsim_serving.step import Cost, Step
from togsim_serving.workload import Request
from togsim_target import Error

# So many preemptions with no token produced mean that a policy goes round in circles.
_MOST_FRUITLESS = 10_000
# Up to here, a double resolves a fraction of a microsecond.
_LATEST_S = 2e9


class StepRecord(NamedTuple):
    """`cache_bytes` is what the cache held during the step, and `waiting` counts the requests in the queue."""

    start_s: float
    seconds: float
    joules: float
    step: Step
    cache_bytes: int
    waiting: int


@frozen
class Run:
    """All that happened. `jobs` are in the order of the requests."""

    limits: Limits
    jobs: Sequence[Job]
    steps: Sequence[StepRecord]


def require_room(requests: Sequence[Request], layout: StateLayout, limits: Limits) -> None:
    for request in requests:
        if request.arrival_s > _LATEST_S:
            raise Error(
                f"{request.source}: it arrives at {request.arrival_s:g} s, and the clock ends at {_LATEST_S:g} s"
            )
        needed = layout.most_bytes(limits.step_tokens, request.longest_context, limits.page_tokens)
        if needed > limits.cache_bytes:
            raise Error(
                f"{request.source}: its {request.prompt_tokens:,} + {request.output_tokens:,} tokens can never fit: "
                f"they need {needed / 2**20:,.1f} MiB of cache, and DRAM leaves {limits.cache_bytes / 2**20:,.1f} MiB"
            )


def schedule(
    requests: Sequence[Request], cost: Callable[[Step], Cost], layout: StateLayout, limits: Limits, policy: Policy
) -> Run:
    require_room(requests, layout, limits)
    jobs, queues, grouping = [Job(request) for request in requests], Queues(limits, layout), Grouping(layout)
    coming = deque(sorted(jobs, key=lambda job: job.request.arrival_s))
    now_s, steps, fruitless = coming[0].request.arrival_s, [], 0
    while coming or queues.running or queues.waiting:
        while coming and coming[0].request.arrival_s <= now_s:
            queues.waiting.append(coming.popleft())
        batch = NextBatch(queues, policy)
        if queues.running or queues.waiting:
            _fill(policy, batch, queues)
        fruitless += len(batch.preempted)
        if fruitless > _MOST_FRUITLESS or not (batch.tokens or batch.preempted or coming):
            left = len(queues.running) + len(queues.waiting)
            raise Error(f"the policy makes no progress at {now_s:g} s, with {left:,} requests in the server")
        if not batch.tokens:
            now_s = now_s if batch.preempted else coming[0].request.arrival_s
            continue
        step = grouping.step((tokens, job.computed + tokens) for job, tokens in batch.tokens.items())
        seconds, joules, *_ = cost(step)
        steps.append(StepRecord(now_s, seconds, joules, step, queues.used_bytes, len(queues.waiting)))
        for job, tokens in batch.tokens.items():
            job.start_s = now_s if job.start_s is None else job.start_s
            job.computed += tokens
            if not job.pending:
                job.produced, fruitless = job.produced + 1, 0
                job.token_times_s.append(now_s + seconds)
            if job.produced == job.request.output_tokens:
                queues.release(job)
            elif tokens > 1:
                # A window has moved on.
                queues.hold(job, queues.held_bytes(1, job.computed))
        now_s += seconds
    return Run(limits, jobs, steps)


def _fill(policy: Policy, batch: NextBatch, queues: Queues) -> None:
    try:
        policy.fill(batch, tuple(queues.running), queues.waiting)
    except Error:
        raise
    except Exception as error:
        raise Error(f"the policy {type(policy).__name__} failed: {type(error).__name__}: {error}") from error
    batch.close()
