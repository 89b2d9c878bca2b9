"""Forms one step within the server's limits, and keeps the account of the paged cache."""

from collections import deque
from collections.abc import Callable
from functools import lru_cache, partial

from attrs import frozen

from togsim_serving.policy import Job, Policy
from togsim_serving.state import StateLayout
from togsim_target import Error


@frozen
class Limits:
    """The most tokens in a step, the most requests that run at once, and the cache with the tokens of its pages."""

    step_tokens: int
    running: int
    cache_bytes: int
    page_tokens: int


class Queues:
    """The jobs in the server, and what they hold of the cache."""

    def __init__(self, limits: Limits, layout: StateLayout) -> None:
        self.limits = limits
        self.running: list[Job] = []
        self.waiting: deque[Job] = deque()
        self.used_bytes = 0
        self.held_bytes: Callable[[int, int], int] = lru_cache(1 << 16)(
            partial(layout.held_bytes, page_tokens=limits.page_tokens)
        )

    def hold(self, job: Job, size_bytes: int) -> None:
        self.used_bytes += size_bytes - job.held_bytes
        job.held_bytes = size_bytes

    def release(self, job: Job) -> None:
        self.hold(job, 0)
        self.running.remove(job)


class NextBatch:
    """The `Batch` that a policy fills. `tokens` has what each job was given."""

    def __init__(self, queues: Queues, policy: Policy) -> None:
        self.tokens: dict[Job, int] = {}
        self.preempted: list[Job] = []
        self._queues, self._policy = queues, policy
        self._room = queues.limits.step_tokens
        self._admitted: list[Job] = []

    def add(self, job: Job, most_tokens: int | None = None) -> int:
        queues, limits = self._queues, self._queues.limits
        tokens = min(job.pending, self._room, self._room if most_tokens is None else int(most_tokens))
        if tokens <= 0 or job in self.tokens or job in self.preempted:
            return 0
        if job.produced == job.request.output_tokens:
            raise Error(f"{job.request.source}: the policy added this request after it had ended")
        needed = queues.held_bytes(tokens, job.computed + tokens)
        if not job.computed:
            # A prompt that could not finish would only be preempted again.
            whole = max(needed, queues.held_bytes(1, job.pending))
            if (
                self.preempted
                or len(queues.running) >= limits.running
                or queues.used_bytes + whole > limits.cache_bytes
            ):
                return 0
            queues.running.append(job)
            self._admitted.append(job)
        while queues.used_bytes + needed - job.held_bytes > limits.cache_bytes:
            if self._preempt() is job:
                return 0
        queues.hold(job, needed)
        self.tokens[job] = tokens
        self._room -= tokens
        return tokens

    def _preempt(self) -> Job:
        candidates = [job for job in self._queues.running if job not in self.tokens]
        victim = self._policy.victim(tuple(candidates))
        if victim not in candidates:
            raise Error("the policy's victim must be one of the candidates that it is given")
        self._queues.release(victim)
        victim.computed, victim.preemptions = 0, victim.preemptions + 1
        self.preempted.append(victim)
        return victim

    def close(self) -> None:
        """The policy has done with the queue of waiting jobs, which may now change."""
        for job in self._admitted:
            self._queues.waiting.remove(job)
        self._queues.waiting.extendleft(self.preempted)
