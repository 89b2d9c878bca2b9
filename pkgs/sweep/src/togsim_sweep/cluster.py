"""Runs a sweep's points on a Dask cluster."""

import pickle
import queue
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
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


def run_on_dask[Tag](points: Iterable[tuple[Tag, Workload, Design]], scheduler: str) -> Iterator[tuple[Tag, Figures]]:
    """Each point's tag and figures, as they arrive."""
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    waiting: dict[Any, Tag] = {}

    def call(*arguments: bytes | str) -> Any:
        """It travels by value, so the scheduler needs no togsim, and a worker that lacks it fails only the task."""
        return import_module("togsim_sweep.point").time_pickled(*arguments)

    with _connected(scheduler) as (client, check):

        def collect(until: int) -> Iterator[tuple[Tag, Figures]]:
            while len(waiting) > until or not finished.empty():
                try:
                    future = finished.get(timeout=0.5)
                except queue.Empty:
                    check()
                    continue
                figures = _result(future)
                if "error" in figures:
                    check()
                yield waiting.pop(future), figures

        sent: dict[str, Any] = {}
        for tag, workload, design in points:
            if workload.key not in sent:
                # Data that is scattered dies with its workers. The scheduler can always run a task again.
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    sent = {workload.key: client.submit(bytes, pickle.dumps(workload), pure=False)}
            task = (sent[workload.key], pickle.dumps(design), own_build())
            future = client.submit(call, *task, pure=False)
            waiting[future] = tag
            future.add_done_callback(finished.put)
            yield from collect(_MOST_WAITING)
        yield from collect(0)


def _result(future: Any) -> Figures:
    try:
        figures: Figures = future.result()
        return figures
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            raise
        return {"error": f"its worker failed: {type(error).__name__}: {error}"}


@contextmanager
def _connected(address: str) -> Iterator[tuple[Any, Callable[[], None]]]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach a Dask scheduler at {address}: {error}. It looks like tcp://HOST:8786") from None

    idle_since: float | None = None

    def check() -> None:
        nonlocal idle_since
        if client.status != "running":
            raise Error(f"the Dask scheduler at {address} is gone. The same sweep again resumes from here")
        if client.nthreads():  # type: ignore[no-untyped-call]
            idle_since = None
        elif idle_since is None:
            idle_since = time.monotonic()
            print(f"The Dask scheduler at {address} has no workers; waiting up to {WORKER_SECONDS} s", file=sys.stderr)
        elif time.monotonic() - idle_since > WORKER_SECONDS:
            raise Error(
                f"the Dask scheduler at {address} has had no workers for {WORKER_SECONDS} s. Start some with "
                "`dask worker`; the same sweep again resumes from here"
            )

    with client:
        yield client, check
