"""Runs a sweep's tasks on Dask."""

import logging
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from importlib import import_module
from typing import Any

from distributed import Client, LocalCluster

from togsim_executor import Design
from togsim_sweep.point import Figures, Workload, figures_or_error, own_build
from togsim_target import Error

# Tasks are handed over as others finish, so that a large grid does not swamp the scheduler.
_MOST_WAITING = 1000
_CONNECT_SECONDS = 10


def run_on_dask[Tag](
    points: Iterable[tuple[Tag, Workload, Design]], scheduler: str | None, workers: int
) -> Iterator[tuple[Tag, Figures]]:
    """Each point's tag and figures, as they arrive. Without a scheduler, it starts one with local workers."""
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    waiting: dict[Any, Tag] = {}

    def call(task: str, *arguments: bytes | str) -> Any:
        """It travels by value, so the scheduler needs no togsim, and a worker that lacks it fails only the task."""
        return getattr(import_module(__name__), task)(*arguments)

    with _local_cluster(workers) if scheduler is None else _existing_cluster(scheduler) as (client, check):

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
            task = (_time.__name__, sent[workload.key], pickle.dumps(design), own_build())
            future = client.submit(call, *task, pure=False)
            waiting[future] = tag
            future.add_done_callback(finished.put)
            yield from collect(_MOST_WAITING)
        yield from collect(0)


_unpickled = lru_cache(maxsize=2)(pickle.loads)


def _time(workload: bytes, design: bytes, build: str) -> Figures:
    return figures_or_error(_unpickled(workload), pickle.loads(design), build)


def _result(future: Any) -> Figures:
    try:
        figures: Figures = future.result()
        return figures
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            raise
        return {"error": f"its worker failed: {type(error).__name__}: {error}"}


@contextmanager
def _existing_cluster(address: str) -> Iterator[tuple[Any, Callable[[], None]]]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach a Dask scheduler at {address}: {error}. It looks like tcp://HOST:8786") from None

    def check() -> None:
        if client.status != "running":
            raise Error(f"the Dask scheduler at {address} is gone. The same sweep again resumes from here")

    with client:
        yield client, check


@contextmanager
def _local_cluster(workers: int) -> Iterator[tuple[Any, Callable[[], None]]]:
    """The workers are programs of their own. Dask's would import the caller's script, and so run its sweep again."""
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        log = stack.enter_context(tempfile.TemporaryFile())
        cluster = LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
        options = {"nworkers": workers, "nthreads": 1, "memory-limit": 0, "death-timeout": 60, "host": "127.0.0.1"}
        options |= {"local-directory": scratch, "dashboard-address": "127.0.0.1:0"}
        command = [
            sys.executable,
            "-P",
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--no-dashboard",
        ]
        settings = {"PYTHONPATH": os.pathsep.join(_package_roots()), "DASK_DISTRIBUTED__WORKER__DAEMON": "False"}
        process = subprocess.Popen(
            [*command, *(f"--{key}={value}" for key, value in options.items())],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        stack.callback(_stop, process)

        def check() -> None:
            if process.poll() is not None:
                log.seek(0)
                complaint = log.read().decode(errors="replace")[-4000:]
                raise Error(f"the local workers stopped; workers=0 runs the sweep in this process.\n{complaint}")

        yield stack.enter_context(Client(cluster, set_as_default=False)), check  # type: ignore[no-untyped-call]


def _package_roots() -> list[str]:
    """The folders from which this process imported togsim, before those that it was started with."""
    modules = [module for name, module in sys.modules.items() if name.startswith("togsim") and "." not in name]
    roots = [os.path.dirname(folder) for module in modules for folder in getattr(module, "__path__", ())]
    return list(dict.fromkeys(filter(None, [*roots, *os.environ.get("PYTHONPATH", "").split(os.pathsep)])))


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
