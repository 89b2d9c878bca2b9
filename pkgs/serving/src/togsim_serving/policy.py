"""What a server does next: the interface of a scheduling policy, and the two that come with togsim."""

import runpy
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from attrs import define, field

from togsim_serving.workload import Request
from togsim_target import Error


@define(eq=False)
class Job:
    """A request in the server, which a policy only reads. `computed` counts its tokens whose state is in the cache."""

    request: Request
    computed: int = 0
    produced: int = 0
    held_bytes: int = 0
    preemptions: int = 0
    start_s: float | None = None
    token_times_s: list[float] = field(factory=list, repr=False)

    @property
    def pending(self) -> int:
        """The tokens that go through the model before it gives the next: the rest of a prefill, or one."""
        return self.request.prompt_tokens + self.produced - self.computed

    @property
    def is_decoding(self) -> bool:
        return self.produced > 0 and self.pending == 1


class Batch(Protocol):
    """The step that is being formed. It keeps to the server's limits, whatever a policy asks."""

    def add(self, job: Job, most_tokens: int | None = None) -> int:
        """Takes as many of the job's pending tokens as there is room for, and returns how many.

        A running job that needs a page has others preempted for it. A waiting one never does.
        """


class Policy:
    """vLLM's: running jobs go first, and prefills, in order of arrival, are cut into chunks to fill the step."""

    def fill(self, batch: Batch, running: Sequence[Job], waiting: Sequence[Job]) -> None:
        """`running` is in order of admission. `waiting` has the preempted jobs, and then the others as they arrived."""
        for job in running:
            batch.add(job)
        for job in waiting:
            if not batch.add(job):
                break

    def victim(self, candidates: Sequence[Job]) -> Job:
        """Which running job loses its state when the cache is full. It has to compute that again."""
        return candidates[-1]


class PrefillFirst(Policy):
    """Decoding stops whenever there is a prefill to do: first tokens come sooner, and later ones less evenly."""

    def fill(self, batch: Batch, running: Sequence[Job], waiting: Sequence[Job]) -> None:
        prefilled = sum(batch.add(job) for job in running if not job.is_decoding)
        for job in waiting:
            if not (tokens := batch.add(job)):
                break
            prefilled += tokens
        for job in () if prefilled else running:
            batch.add(job)


POLICIES = {"decode_first": Policy, "prefill_first": PrefillFirst}


def load_policy(name: str) -> Policy:
    """One of POLICIES, or the `policy` that a Python file defines."""
    if name in POLICIES:
        return POLICIES[name]()
    if not Path(name).is_file():
        raise Error(f"--policy {name}: no such file; give {', '.join(POLICIES)} or a Python file")
    try:
        policy = runpy.run_path(name).get("policy")
    except Exception as error:
        raise Error(f"{name}: {type(error).__name__}: {error}") from error
    if not isinstance(policy, Policy):
        raise Error(f"{name}: it must set `policy` to an instance of a subclass of togsim_serving.Policy")
    return policy
