"""Serves workloads on one model and chip: sizes the cache, fills the table, and says how far to trust it."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from attrs import evolve, field, frozen

from togsim_serving.batch import Limits
from togsim_serving.grouping import MOST_WASTE
from togsim_serving.policy import Policy
from togsim_serving.replay import errors_of, sampled
from togsim_serving.results import figures_of
from togsim_serving.scheduler import Run, require_room, schedule
from togsim_serving.state import StateLayout
from togsim_serving.step import Cost, Step
from togsim_serving.table import StepTable
from togsim_serving.workload import Request
from togsim_target import Error

# vLLM's defaults on large accelerators.
STEP_TOKENS, MAX_BATCH, PAGE_TOKENS = 8192, 256, 16
_LEAST_STEP_TOKENS = 64
_TRUSTED_ERROR = 0.05


class Model(Protocol):
    """A model on a chip."""

    @property
    def layout(self) -> StateLayout: ...

    @property
    def free_bytes(self) -> int:
        """The DRAM that the weights leave."""

    def logits_bytes(self, sequences: int) -> int: ...

    def check(self, requests: Sequence[Request]) -> Sequence[str]:
        """Refuses requests that the model cannot take, and returns notes on serving the others."""

    def simulate(self, step: Step) -> Cost:
        """Any step, even one whose state would not fit."""

    def times_s(self, steps: Sequence[Step]) -> Sequence[float]:
        """The seconds of several, which may be simulated side by side."""


@frozen
class Settings:
    """Without `step_tokens`, a step takes STEP_TOKENS, or fewer if its intermediates would crowd out the cache."""

    policy: Policy = field(factory=Policy)
    step_tokens: int | None = None
    max_batch: int = MAX_BATCH
    page_tokens: int = PAGE_TOKENS
    replays: int | None = None
    seed: int = 0


@frozen
class Served:
    """`figures` is plain JSON data."""

    run: Run
    figures: dict[str, Any]


def serve(model: Model, workloads: Sequence[Sequence[Request]], settings: Settings) -> list[Served]:
    """Each workload starts on an idle server. They share one table, and one sample of steps that checks it."""
    requests = [request for workload in workloads for request in workload]
    notes, layout = model.check(requests), model.layout
    # A request that could not fit even beside no intermediates is refused before any simulation.
    require_room(requests, layout, Limits(1, 1, model.free_bytes, settings.page_tokens))
    prompts, longest = {each.prompt_tokens for each in requests}, max(each.longest_context for each in requests)
    table = StepTable(model.simulate, layout, prompts, longest)
    limits = _limits(model, table, workloads, settings)
    table.step_tokens = limits.step_tokens
    runs = [schedule(workload, table.cost, layout, limits, settings.policy) for workload in workloads]
    points = table.simulated
    samples = sampled([record for run in runs for record in run.steps], settings.replays, settings.seed)
    unknown = list(dict.fromkeys(record.step for record in samples if record.step not in points))
    exact_s = {step: cost.seconds for step, cost in points.items()}
    replay = errors_of(samples, exact_s | dict(zip(unknown, model.times_s(unknown), strict=True)))
    notes = [*notes, *_step_notes(points), *_notes(runs, replay, settings)]
    idle_w, shared = next(iter(points.values())).idle_w, {"table_points": len(points), "replay": replay, "notes": notes}
    return [Served(run, figures_of(run, idle_w) | shared) for run in runs]


def _limits(model: Model, table: StepTable, workloads: Sequence[Sequence[Request]], settings: Settings) -> Limits:
    """As vLLM does, it runs the largest prefill to see what DRAM leaves."""
    most_tokens = max(sum(request.longest_context for request in workload) for workload in workloads)
    logits = model.logits_bytes(min(settings.max_batch, max(map(len, workloads))))
    limits = Limits(settings.step_tokens or STEP_TOKENS, settings.max_batch, 0, settings.page_tokens)
    while True:
        # A power of two is a point of the table anyway.
        tokens = min(limits.step_tokens, 1 << (most_tokens - 1).bit_length())
        workspace = table.exactly(Step.alike(1, tokens, tokens)).workspace_bytes + logits
        if settings.step_tokens or 2 * workspace <= model.free_bytes or tokens <= _LEAST_STEP_TOKENS:
            break
        limits = evolve(limits, step_tokens=tokens // 2)
    if workspace >= model.free_bytes:
        raise Error(
            f"a step of {tokens:,} tokens needs {workspace / 2**20:,.1f} MiB for its intermediates, and the weights "
            f"leave {model.free_bytes / 2**20:,.1f} MiB of DRAM. Lower --step-tokens or --max-batch, or raise dram_rows"
        )
    return evolve(limits, cache_bytes=model.free_bytes - workspace)


def _step_notes(points: dict[Step, Cost]) -> list[str]:
    """Notes that differ only in a count are given once."""
    notes = (note for cost in points.values() for note in cost.notes)
    return list({"".join(each for each in note if not each.isdigit()): note for note in notes}.values())


def _notes(runs: Sequence[Run], replay: dict[str, Any], settings: Settings) -> Iterator[str]:
    groups = (group for run in runs for record in run.steps for group in record.step.groups)
    if any(min(group.contexts) < max(group.contexts) for group in groups):
        yield (
            "Decoding sequences of similar lengths share an attention kernel, which reads as much for each as for the "
            f"longest: at most {MOST_WASTE:.0%} more in all, unless they are short."
        )
    if not settings.step_tokens and (tokens := runs[0].limits.step_tokens) < STEP_TOKENS:
        yield f"A step takes at most {tokens:,} tokens, so that the cache gets half of the free DRAM."
    if (replay["mean_error"] or 0) > _TRUSTED_ERROR:
        yield f"The table of step costs is off by {replay['mean_error']:.1%} on average on the replayed steps."
