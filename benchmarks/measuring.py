"""How each time is taken."""

import ctypes
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from unittest import mock

import torch

from benchmarks.workloads import Workload
from togsim import Simulator, record_call
from togsim_executor import Design, Recording, time_recording
from togsim_report import Report
from togsim_target import Target, load_target

REPEATS = 5
# A measurement stops repeating once it has taken this long.
_ENOUGH_SECONDS = 3.0

# Every layer is simulated, so that no time is that of a result reused.
TPUV3 = load_target("tpuv3", {"reuse_layers": False})


def least(measure: Callable[[], float]) -> float:
    """After one call to warm up."""
    measure()
    seconds = [measure()]
    while len(seconds) < REPEATS and sum(seconds) < _ENOUGH_SECONDS:
        seconds.append(measure())
    return min(seconds)


def eager_seconds(work: Workload) -> float:
    def once() -> float:
        start = time.process_time()
        with torch.no_grad():
            work.model(*work.inputs)
        return time.process_time() - start

    return least(once)


@cache
def recording_of(work: Workload) -> Recording:
    return record_call(work.model, work.inputs, (__file__, 1), allow_host_ops=False)(TPUV3)


@cache
def _compiled(work: Workload) -> Callable[..., object]:
    return torch.compile(work.model, backend="togsim")


def _in_cpu_time() -> AbstractContextManager[object]:
    return mock.patch("togsim_executor.stopwatch.perf_counter", time.process_time)


def simulate(work: Workload, target: Target = TPUV3) -> Report:
    """A first simulation, on a new engine. Its host times are CPU times."""
    with _in_cpu_time():
        return time_recording(recording_of(work), Design.read(target), keeps_programs=True)


def engine_seconds(work: Workload, target: Target = TPUV3) -> float:
    """Taken anew for each ratio, since a shared host's speed drifts within minutes."""
    return least(lambda: simulate(work, target).host_seconds.timing)


def spike_seconds(work: Workload, fast_handlers: bool = True) -> float:
    def once() -> float:
        with _in_cpu_time(), torch.no_grad(), Simulator(TPUV3, "functional", fast_handlers=fast_handlers) as simulator:
            _compiled(work)(*work.inputs)
            return simulator.report.host_seconds.functional

    return least(once)


def engine_megabytes(work: Workload) -> float:
    """How far a simulation of a program that is built raises the process's resident memory."""

    def megabytes(key: str) -> float:
        return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024

    simulate(work)
    # Memory that was freed would hide what is allocated next.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    simulate(work)
    return megabytes("VmHWM") - before


def python(*arguments: str, environment: Mapping[str, str] | None = None) -> str:
    """What a new process prints."""
    settings = os.environ | dict(environment or {})
    result = subprocess.run([sys.executable, *arguments], env=settings, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"python {' '.join(arguments)} failed:\n{result.stderr[-3000:]}")
    return result.stdout
