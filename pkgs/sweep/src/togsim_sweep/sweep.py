"""Captures a model once, and times it on each point of a grid that the cache does not have."""

import json
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from itertools import chain, islice
from typing import Any

from attrs import frozen

from togsim.api import TargetLike, place_of_caller, require_model
from togsim.cache import Cache, digest
from togsim.fingerprint import program_fingerprint
from togsim.recording import Call
from togsim.sweeps.grid import Grid
from togsim.sweeps.job import Figures, Job, KernelJob
from togsim.tile_program import TileCall
from togsim_target import Error, Target, load_target
from togsim_tile.language.kernel import Kernel

type Row = dict[str, Any]


def sweep(
    model: Callable[..., Any],
    inputs: Sequence[Any],
    *,
    grid: Mapping[str, Iterable[Any]],
    target: TargetLike = "tpuv3",
    workers: int | None = None,
    scheduler: str | None = None,
    details: bool = False,
    allow_host_ops: bool = False,
) -> list[Row]:
    """Times `model(*inputs)` on the target with each combination of the grid's settings, as `run` would.

    A row has the point's settings, and "cycles" or else "error"; with `details`, its time, traffic and utilisation too.
    Points run on `workers` local processes (0: in this one; by default, one a core), or on the Dask `scheduler` at that
    address. Each is kept in the cache when it arrives, so a sweep that was stopped resumes.
    """
    require_model(model)
    if not isinstance(inputs, tuple | list):
        raise Error(f"the inputs must be a tuple, as in sweep(model, (x,), ...), and are a {type(inputs).__name__}")
    study = Sweep(load_target(target), Grid.checked(grid), workers, scheduler)
    rows = study.rows(Call(model, inputs, place_of_caller(), allow_host_ops), lambda *_: None)
    wanted = {*grid, "cycles", "error", "host_ops"}
    return rows if details else [{key: value for key, value in row.items() if key in wanted} for row in rows]


@frozen
class _Point:
    number: int
    settings: Mapping[str, Any]
    target: Target
    key: str


@frozen
class Sweep:
    base: Target
    grid: Grid
    workers: int | None
    scheduler: str | None

    def __attrs_post_init__(self) -> None:
        if self.workers is not None and (not isinstance(self.workers, int) or self.workers < 0):
            raise Error(f"workers is {self.workers!r}, but must be a count; 0 runs the sweep in this process")
        if self.workers is not None and self.scheduler is not None:
            raise Error("a scheduler has its own workers; give either it or a number of local workers")

    def rows(self, call: Call, progress: Callable[[int, int], None]) -> list[Row]:
        store = Cache.from_environment()
        rows: dict[int, Row] = {}

        @cache
        def job_for(reuse_layers: bool) -> Job:
            if isinstance(call.model, Kernel):
                return KernelJob(TileCall.of(call.model, call.inputs, {}))
            return Job(call.recording(reuse_layers), call.allow_host_ops)

        def finish(number: int, settings: Mapping[str, Any], figures: Figures) -> None:
            rows[number] = {**settings, **figures}
            progress(len(rows), len(self.grid))

        def unfinished() -> Iterator[tuple[_Point, Job, Target]]:
            for number, settings in self.grid.by_design():
                try:
                    target = load_target(self.base, settings)
                    version = program_fingerprint(target)
                except Error as error:
                    finish(number, settings, {"error": str(error)})
                    continue
                job = job_for(target.reuse_layers)
                # An op that is not PyTorch's own, or a plug-in, may have been edited since, under the same name.
                key = digest(job.key, target.to_dict(), version) if job.portable and not target.plugins else ""
                if key and (entry := store.load(key)):
                    finish(number, settings, json.loads(entry["figures"]))
                else:
                    yield _Point(number, settings, target, key), job, target

        points: Iterable[tuple[_Point, Job, Target]] = unfinished()
        while points:
            in_full = []
            with closing(self._run(iter(points))) as results:
                for point, figures in results:
                    if figures is None:
                        in_full.append((point, job_for(False), point.target))
                        continue
                    if point.key and "error" not in figures:
                        store.store(point.key, {"figures": json.dumps(figures).encode()})
                    finish(point.number, point.settings, figures)
            points = in_full
        return [rows[number] for number in sorted(rows)]

    def _run(self, points: Iterator[tuple[_Point, Job, Target]]) -> Generator[tuple[_Point, Figures | None]]:
        workers = len(os.sched_getaffinity(0)) if self.workers is None else self.workers
        first = list(islice(points, max(workers, 2)))
        if not first:
            return
        portable, points = first[0][1].portable, chain(first, points)
        if self.scheduler is not None and not portable:
            raise Error("the model has ops of its own, which a cluster's workers lack; leave the scheduler out")
        if self.scheduler is None and (workers == 0 or not portable or (self.workers is None and len(first) == 1)):
            yield from _run_here(points)
        else:
            # Importing Dask takes a second, which `import togsim` should not.
            from togsim.sweeps.cluster import run_on_dask

            yield from run_on_dask(points, self.scheduler, min(workers, len(first)))


def _run_here(points: Iterable[tuple[_Point, Job, Target]]) -> Iterator[tuple[_Point, Figures | None]]:
    design, script = None, None
    for point, job, target in points:
        if design != (job, target.for_tiling):
            design, script = (job, target.for_tiling), job.lower(target.for_tiling)
        yield point, job.time(script, target)
