"""How each time is taken."""

import ctypes
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from unittest import mock

import torch

from benchmarks.workloads import Workload
from togsim import stopwatch
from togsim.binary import Builder
from togsim.cache import Cache
from togsim.lowering import Lowerer
from togsim.mode import Mode
from togsim.recording import Call
from togsim.script import Script
from togsim.session import Session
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
def _built(work: Workload, design: Target) -> tuple[Script, Builder]:
    store = Cache.from_environment()
    builder = Builder(design, store)
    call, lowerer = Call(work.model, work.inputs, (__file__, 1), False), Lowerer(design, builder, False)
    return call.script(design, store, lambda recording: recording.lower(lowerer)), builder


def simulate(work: Workload, mode: Mode, target: Target = TPUV3, fast_handlers: bool = True) -> Report:
    """A first simulation, on a new engine, of kernels that are already built. Its host times are CPU times."""
    script, builder = _built(work, target.for_tiling)
    with mock.patch.object(stopwatch, "perf_counter", time.process_time):
        session = Session(target, mode, fast_handlers, builder=builder)
        session.play(script)
        return session.report()


def engine_seconds(work: Workload, target: Target = TPUV3) -> float:
    """Taken anew for each ratio, since a shared host's speed drifts within minutes."""
    return least(lambda: simulate(work, Mode.TIMING, target).host_seconds.timing)


def spike_seconds(work: Workload, fast_handlers: bool = True) -> float:
    return least(lambda: simulate(work, Mode.FUNCTIONAL, fast_handlers=fast_handlers).host_seconds.functional)


def engine_megabytes(work: Workload) -> float:
    """How far a simulation raises the process's resident memory."""

    def megabytes(key: str) -> float:
        return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024

    simulate(work, Mode.TIMING)
    # Memory that was freed would hide what is allocated next.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    simulate(work, Mode.TIMING)
    return megabytes("VmHWM") - before


def python(*arguments: str, environment: Mapping[str, str] | None = None) -> str:
    """What a new process prints."""
    settings = os.environ | dict(environment or {})
    result = subprocess.run([sys.executable, *arguments], env=settings, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"python {' '.join(arguments)} failed:\n{result.stderr[-3000:]}")
    return result.stdout


def wall_seconds(*arguments: str, environment: Mapping[str, str] | None = None) -> float:
    start = time.perf_counter()
    python(*arguments, environment=environment)
    return time.perf_counter() - start
