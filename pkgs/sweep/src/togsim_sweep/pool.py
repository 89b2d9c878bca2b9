"""Runs points on local processes, which talk over pipes and open no port."""

import os
import pickle
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import lru_cache
from itertools import islice
from typing import Any

# Unlike the standard library's pool, loky's does not import the caller's script, which would run its sweep again.
from loky import ProcessPoolExecutor

from togsim_executor import Design
from togsim_sweep.point import Figures, Workload, own_build, time_pickled

_WATCH_SECONDS = 1

type _Point[Tag] = tuple[Tag, Workload, Design]


class Pool:
    """Its processes start when they are first needed, and serve one `run` after another until it is closed."""

    def __init__(self) -> None:
        self._executor: Any = None
        self._workers = 0
        self._pickled = lru_cache(maxsize=1)(pickle.dumps)

    def run[Tag](self, points: Iterable[_Point[Tag]], workers: int) -> Iterator[tuple[Tag, Figures]]:
        """Each point's tag and figures, as they arrive. If a worker dies, those under way run again one at a time."""
        left = iter(points)
        while suspects := (yield from self._until_broken(left, workers)):
            for point in suspects:
                if (yield from self._until_broken(iter([point]), 1)):
                    yield point[0], {"error": "its worker died, twice; the host may have run out of memory"}

    def close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
        self._executor, self._workers = None, 0

    def _until_broken[Tag](
        self, points: Iterator[_Point[Tag]], workers: int
    ) -> Generator[tuple[Tag, Figures], None, list[_Point[Tag]]]:
        """Returns the points that were under way when a worker died."""
        if workers > self._workers:
            self.close()
            self._executor = ProcessPoolExecutor(workers, initializer=_end_with, initargs=(os.getpid(),))
            self._workers = workers
        running: dict[Future[Figures], _Point[Tag]] = {}
        unsent: list[_Point[Tag]] = []
        try:
            while (unsent := list(islice(points, 2 * workers - len(running)))) or running:
                while unsent:
                    _, workload, design = unsent[0]
                    task = self._pickled(workload), pickle.dumps(design), own_build()
                    future = self._executor.submit(time_pickled, *task)
                    running[future] = unsent.pop(0)
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    figures = future.result()
                    yield running.pop(future)[0], figures
        except BrokenExecutor:
            self.close()
            return [*running.values(), *unsent]
        return []


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, and they would wait for it for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
