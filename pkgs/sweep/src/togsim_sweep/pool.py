"""Runs a sweep's points on local processes, which talk over pipes and open no port."""

import pickle
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import lru_cache
from itertools import islice

# Unlike the standard library's pool, loky's does not import the caller's script, which would run its sweep again.
from loky import ProcessPoolExecutor

from togsim_executor import Design
from togsim_sweep.point import Figures, Workload, own_build, time_pickled

type _Point[Tag] = tuple[Tag, Workload, Design]


def run_on_pool[Tag](points: Iterable[_Point[Tag]], workers: int) -> Iterator[tuple[Tag, Figures]]:
    """Each point's tag and figures, as they arrive. If a worker dies, the points under way run again one at a time."""
    left = iter(points)
    while suspects := (yield from _until_broken(left, workers)):
        for point in suspects:
            if (yield from _until_broken(iter([point]), 1)):
                yield point[0], {"error": "its worker died, twice; the host may have run out of memory"}


def _until_broken[Tag](
    points: Iterator[_Point[Tag]], workers: int
) -> Generator[tuple[Tag, Figures], None, list[_Point[Tag]]]:
    """Returns the points that were under way when a worker died."""
    pool, pickled = ProcessPoolExecutor(workers), lru_cache(maxsize=1)(pickle.dumps)
    running: dict[Future[Figures], _Point[Tag]] = {}
    unsent: list[_Point[Tag]] = []
    try:
        while (unsent := list(islice(points, 2 * workers - len(running)))) or running:
            while unsent:
                _, workload, design = unsent[0]
                future = pool.submit(time_pickled, pickled(workload), pickle.dumps(design), own_build())
                running[future] = unsent.pop(0)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                figures = future.result()
                yield running.pop(future)[0], figures
    except BrokenExecutor:
        return [*running.values(), *unsent]
    finally:
        pool.shutdown(kill_workers=True)
    return []
