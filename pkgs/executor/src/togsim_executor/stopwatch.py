"""Splits wall time into the report's phases."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from togsim_report import HostSeconds


class Stopwatch:
    """Each moment counts for the innermost phase that is running, so the phases add up to the outermost one's time."""

    def __init__(self) -> None:
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._running: list[str] = []
        self._since = 0.0

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self._settle()
        self._running.append(name)
        try:
            yield
        finally:
            self._settle()
            self._running.pop()

    def read(self) -> HostSeconds:
        self._settle()
        return HostSeconds(**self._seconds)

    def _settle(self) -> None:
        now = perf_counter()
        if self._running:
            self._seconds[self._running[-1]] += now - self._since
        self._since = now
