"""Times a recording on each point of a grid that the cache does not have."""

import os
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from attrs import frozen

from togsim_executor import Design, Recording
from togsim_sweep.grid import Grid
from togsim_sweep.point import Figures, Workload, figures_or_error, own_build, time_point
from togsim_sweep.pool import run_on_pool
from togsim_target import Error, Target, load_target
from togsim_toolchain import Cache, Entry

type Row = dict[str, Any]


@frozen
class _Point:
    """`entry` is where its figures are kept, if they may be."""

    number: int
    settings: Mapping[str, Any]
    entry: Entry[Figures] | None


@frozen
class Sweep:
    """A grid of overrides of a base target, and where its points run: on local `workers`, or on a Dask `scheduler`."""

    base: Target
    grid: Grid
    workers: int | None
    scheduler: str | None

    def __attrs_post_init__(self) -> None:
        if self.workers is not None and (not isinstance(self.workers, int) or self.workers < 0):
            raise Error(f"workers is {self.workers!r}, but must be a count; 0 runs the sweep in this process")
        if self.workers is not None and self.scheduler is not None:
            raise Error("a scheduler has its own workers; give either it or a number of local workers")

    def rows(
        self, recording_for: Callable[[Target], Recording], progress: Callable[[int, int], None] | None = None
    ) -> list[Row]:
        cache, workload_of = Cache.from_environment(), lru_cache(maxsize=1)(Workload.of)
        rows: dict[int, Row] = {}

        def finish(number: int, settings: Mapping[str, Any], figures: Figures) -> None:
            rows[number] = {**settings, **figures}
            if progress is not None:
                progress(len(rows), len(self.grid))

        def unfinished() -> Iterator[tuple[_Point, Workload, Design]]:
            for number, settings in enumerate(self.grid):
                try:
                    design = Design.read(load_target(self.base, settings))
                    workload = workload_of(recording_for(design.target))
                except Error as error:
                    finish(number, settings, {"error": str(error)})
                    continue
                # A plug-in may read anything, and the autotuner's result depends on the host's speed.
                is_pure = not design.plugins and not design.target.autotunes
                entry = cache.entry(time_point, workload, design) if is_pure else None
                if entry and (figures := entry.load()):
                    finish(number, settings, figures)
                else:
                    yield _Point(number, settings, entry), workload, design

        with closing(self._run(unfinished())) as results:
            for point, figures in results:
                if point.entry and "error" not in figures:
                    point.entry.store(figures)
                finish(point.number, point.settings, figures)
        return [rows[number] for number in sorted(rows)]

    def _run(self, points: Iterator[tuple[_Point, Workload, Design]]) -> Generator[tuple[_Point, Figures]]:
        workers = len(os.sched_getaffinity(0)) if self.workers is None else self.workers
        first = list(islice(points, max(workers, 2)))
        if not first:
            return
        points = chain(first, points)
        if self.scheduler is None and (workers == 0 or (self.workers is None and len(first) == 1)):
            yield from ((point, figures_or_error(workload, design, own_build())) for point, workload, design in points)
        elif self.scheduler is None:
            yield from run_on_pool(points, min(workers, len(first)))
        else:
            # Importing Dask takes a second, which `import togsim` should not.
            from togsim_sweep.cluster import run_on_dask

            yield from run_on_dask(points, self.scheduler)
