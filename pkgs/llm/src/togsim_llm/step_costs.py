"""A study as the model that a server runs: the costs of its steps, which the cache keeps."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
import transformers
from attrs import evolve, field, frozen

from togsim_executor import Design, Recording, time_recording
from togsim_llm.steps import Options, Study
from togsim_serving import Cost, Request, StateLayout, Step
from togsim_sweep import Timer
from togsim_target import Error, Target
from togsim_toolchain import Cache

# A point of the table may have more state than DRAM holds. The rows of a bank decide only the capacity and the energy.
_AMPLE_ROWS = 1 << 24
_LOGIT_BYTES = 4


@frozen
class _Subject:
    """All that a study is made of. The study itself only saves making it again, and so is no part of a key."""

    config: str
    library: str
    options: Options
    design: Design
    study: Study = field(eq=False)


class StepCosts:
    """`progress` is told of each step before it is simulated."""

    def __init__(self, study: Study, progress: Callable[[Step], None] = lambda _: None) -> None:
        if study.options.paging and study.options.paging.table:
            raise Error("a server allocates its own pages, so --block-table must be shuffled or sequential")
        study.require_room()
        self._study, self._progress, self._cache = study, progress, Cache.from_environment()
        config = study.config.to_json_string(use_diff=False)
        self._subject = _Subject(config, transformers.__version__, study.options, study.design, study)

    @property
    def layout(self) -> StateLayout:
        return self._study.server.layout

    @property
    def free_bytes(self) -> int:
        return self._study.target.dram_capacity_bytes - self._study.server.weight_bytes

    def logits_bytes(self, sequences: int) -> int:
        return sequences * self._study.server.vocabulary * _LOGIT_BYTES

    def check(self, requests: Sequence[Request]) -> Sequence[str]:
        study, notes = self._study, []
        limit = _positions(study)
        if longer := [request for request in requests if limit and request.longest_context > limit]:
            if _learns_positions(study):
                raise Error(
                    f"{longer[0].source}: its {longer[0].prompt_tokens:,} + {longer[0].output_tokens:,} tokens can "
                    f"never fit: the model has embeddings for {limit:,} positions"
                )
            notes.append(f"{len(longer):,} requests are longer than the config's {limit:,} positions, and are served.")
        if not study.options.paging and self.layout.token_bytes:
            notes.append(
                "The cache is allocated in pages, and attention is timed as if each sequence's lay together. "
                "With --page-tokens it gathers them."
            )
        return (*study.notes, *notes)

    def simulate(self, step: Step) -> Cost:
        design, entry = self._study.design, self._cache.entry(_simulate, self._subject, step)
        # A plug-in may read anything, and the autotuner's result depends on the host's speed.
        is_pure = not design.plugins and not design.target.autotunes
        if is_pure and (cost := entry.load()):
            return cost
        self._progress(step)
        cost = _simulate(self._subject, step)
        return entry.store(cost) if is_pure else cost

    def times_s(self, steps: Sequence[Step]) -> list[float]:
        def recording(step: Step, _: Target) -> Recording:
            self._progress(step)
            return _recording(self._study, step)

        with Timer(lambda _: _with_ample_dram(self._study.target), workers=None, scheduler=None) as timer:
            rows = timer.figures([(partial(recording, step), {}) for step in steps], lambda _: None)
        if errors := [
            f"replaying a step of {step}: {row['error']}"
            for step, row in zip(steps, rows, strict=True)
            if "error" in row
        ]:
            raise Error(f"{errors[0]}\n  --replays 0 serves without replaying steps.")
        return [row["time_ns"] / 1e9 for row in rows]


def _with_ample_dram(target: Target) -> Target:
    return evolve(target, dram_rows=max(target.dram_rows, _AMPLE_ROWS))


def _recording(study: Study, step: Step) -> Recording:
    return study.recording(step, (_positions(study) or 0) - 1 if _learns_positions(study) else None)


def _positions(study: Study) -> int | None:
    return getattr(study.config.get_text_config(), "max_position_embeddings", None)


def _learns_positions(study: Study) -> bool:
    """Some models keep two more embeddings than positions."""
    model, limit = study.server.model, _positions(study) or 0
    tables = [each for each in model.modules() if isinstance(each, torch.nn.Embedding)]
    return any(limit <= table.num_embeddings <= limit + 2 for table in tables[1:])


def _simulate(subject: _Subject, step: Step) -> Cost:
    study, target = subject.study, subject.design.target
    ample = evolve(subject.design, target=_with_ample_dram(target))
    report = evolve(time_recording(_recording(study, step), ample), target=target)
    assert report.time_ns and report.energy and report.peak_dram_bytes
    state = {tensor for _, tensor in study.server.state()}
    seconds, held = report.time_ns / 1e9, study.server.weight_bytes + sum(tensor.nbytes for tensor in state)
    notes = (*report.notes, *(f"The host runs {op}, for no cycles." for op in report.host_ops))
    workspace = max(0, report.peak_dram_bytes - held)
    return Cost(seconds, report.energy.total_j, report.energy.static_j / seconds, workspace, notes)
