"""Runs points on a Dask cluster."""

import pickle
import queue
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

from distributed import Client

from togsim_executor import Design
from togsim_sweep.point import Figures, Workload, own_build
from togsim_target import Error

# Tasks are handed over as others finish, so that a large grid does not swamp the scheduler.
_MOST_WAITING = 1000
_CONNECT_SECONDS = 10
WORKER_SECONDS = 60


class Cluster:
    """A connection to a scheduler, which serves one `run` after another until it is closed."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._idle_since: float | None = None
        self._sent: dict[str, Any] = {}
        try:
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise Error(f"cannot reach a Dask scheduler at {address}: {error}. It looks like tcp://HOST:8786") from None

    def run[Tag](self, points: Iterable[tuple[Tag, Workload, Design]]) -> Iterator[tuple[Tag, Figures]]:
        """Each point's tag and figures, as they arrive."""
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        waiting: dict[Any, Tag] = {}

        def call(*arguments: bytes | str) -> Any:
            """It travels by value, so the scheduler needs no togsim, and a worker that lacks it fails only the task."""
            return import_module("togsim_sweep.point").time_pickled(*arguments)

        def collect(until: int) -> Iterator[tuple[Tag, Figures]]:
            while len(waiting) > until or not finished.empty():
                try:
                    future = finished.get(timeout=0.5)
                except queue.Empty:
                    self._check()
                    continue
                figures = _result(future)
                if "error" in figures:
                    self._check()
                yield waiting.pop(future), figures

        for tag, workload, design in points:
            future = self._client.submit(call, self._send(workload), pickle.dumps(design), own_build(), pure=False)
            waiting[future] = tag
            future.add_done_callback(finished.put)
            yield from collect(_MOST_WAITING)
        yield from collect(0)

    def close(self) -> None:
        self._client.close()

    def _send(self, workload: Workload) -> Any:
        if workload.key not in self._sent:
            # Data that is scattered dies with its workers. The scheduler can always run a task again.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._sent = {workload.key: self._client.submit(bytes, pickle.dumps(workload), pure=False)}
        return self._sent[workload.key]

    def _check(self) -> None:
        scheduler = f"Dask scheduler at {self._address}"
        if self._client.status != "running":
            raise Error(f"the {scheduler} is gone. The same command again resumes from here")
        if self._client.nthreads():
            self._idle_since = None
        elif self._idle_since is None:
            self._idle_since = time.monotonic()
            print(f"The {scheduler} has no workers; waiting up to {WORKER_SECONDS} s", file=sys.stderr)
        elif time.monotonic() - self._idle_since > WORKER_SECONDS:
            raise Error(
                f"the {scheduler} has had no workers for {WORKER_SECONDS} s. Start some with `dask worker`; the same "
                "command again resumes from here"
            )


def _result(future: Any) -> Figures:
    try:
        figures: Figures = future.result()
        return figures
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            raise
        return {"error": f"its worker failed: {type(error).__name__}: {error}"}
