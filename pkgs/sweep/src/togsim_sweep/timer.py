"""Times and prices points: from the cache, in this process, on local workers, or on a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Self

from attrs import define

from togsim_executor import Design, Recording
from togsim_sweep.grid import Settings
from togsim_sweep.point import Figures, Workload, figures_or_error, own_build, priced, time_point, unpriced
from togsim_sweep.pool import Pool
from togsim_target import Error, Target, Variants
from togsim_toolchain import Cache, Entry

if TYPE_CHECKING:
    from togsim_sweep.cluster import Cluster

type RecordingFor = Callable[[Target], Recording]


@define(eq=False)
class _Task:
    """One simulation, for `points` that differ only in their prices. `entry` is where it is kept, if it may be."""

    entry: Entry[Figures] | None
    points: list[tuple[int, Design]]


class Timer:
    """Its points are `variants` of one target. They run on local `workers`, or on the Dask `scheduler`.

    Within a `with` block, the workers serve one call of `figures` after another.
    """

    def __init__(self, variants: Variants, workers: int | None, scheduler: str | None) -> None:
        if workers is not None and (not isinstance(workers, int) or workers < 0):
            raise Error(f"workers is {workers!r}, but must be a count; 0 runs the sweep in this process")
        if workers is not None and scheduler is not None:
            raise Error("a scheduler has its own workers; give either it or a number of local workers")
        self.variants = variants
        self._workers, self._scheduler = workers, scheduler
        self._cache = Cache.from_environment()
        self._workload_of = lru_cache(maxsize=1)(Workload.of)
        self._pool = Pool()
        self._cluster: Cluster | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()
        if self._cluster is not None:
            self._cluster.close()
        self._cluster = None

    def figures(
        self, points: Iterable[tuple[RecordingFor, Settings]], progress: Callable[[int], None]
    ) -> list[Figures]:
        """Those of each point, or its `error`. `progress` is told how many are known."""
        known: dict[int, Figures] = {}
        under_way: dict[str, _Task] = {}

        def finish(number: int, figures: Figures) -> None:
            known[number] = figures
            progress(len(known))

        def tasks() -> Iterator[tuple[_Task, Workload, Design]]:
            for number, (recording_for, settings) in enumerate(points):
                try:
                    design = Design.read(self.variants(settings))
                    timed = unpriced(design)
                    workload = self._workload_of(recording_for(timed.target))
                except Error as error:
                    finish(number, {"error": str(error)})
                    continue
                # A plug-in may read anything, and the autotuner's result depends on the host's speed.
                is_pure = not design.plugins and not design.target.autotunes
                entry = self._cache.entry(time_point, workload, timed) if is_pure else None
                if entry and entry.key in under_way:
                    under_way[entry.key].points.append((number, design))
                elif entry and (figures := entry.load()):
                    finish(number, priced(figures, design))
                else:
                    task = _Task(entry, [(number, design)])
                    if entry:
                        under_way[entry.key] = task
                    yield task, workload, timed

        for task, figures in self._run(tasks()):
            if task.entry:
                del under_way[task.entry.key]
                if "error" not in figures:
                    task.entry.store(figures)
            for number, design in task.points:
                finish(number, priced(figures, design))
        return [known[number] for number in sorted(known)]

    def _run(self, tasks: Iterator[tuple[_Task, Workload, Design]]) -> Iterator[tuple[_Task, Figures]]:
        workers = len(os.sched_getaffinity(0)) if self._workers is None else self._workers
        first = list(islice(tasks, max(workers, 2)))
        if not first:
            return
        tasks = chain(first, tasks)
        if self._scheduler is not None:
            # Importing Dask takes a second, which `import togsim` should not.
            from togsim_sweep.cluster import Cluster

            self._cluster = self._cluster or Cluster(self._scheduler)
            yield from self._cluster.run(tasks)
        elif workers == 0 or (self._workers is None and len(first) == 1):
            yield from ((task, figures_or_error(workload, design, own_build())) for task, workload, design in tasks)
        else:
            yield from self._pool.run(tasks, min(workers, len(first)))
