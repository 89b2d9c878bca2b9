"""The ratios that the benchmarks measure, in groups that can be chosen by name."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from unittest import mock

from benchmarks import workloads
from benchmarks.commands import command_growth, commands
from benchmarks.measuring import (
    TPUV3,
    eager_seconds,
    engine_megabytes,
    engine_seconds,
    python,
    recording_of,
    simulate,
    spike_seconds,
)
from benchmarks.row import Row
from benchmarks.scale_sim import output_stationary, scale_sim_seconds
from togsim_codegen import KernelGenerator
from togsim_sweep import Grid, Sweep
from togsim_target import load_target

# Both sides' times start with the model built and Dynamo imported, and so include importing their compilers.
_COLD = """
import time, torch, torch._dynamo
from examples.resnet18 import inputs, model
start = time.perf_counter()
with torch.no_grad():
    {}
print(time.perf_counter() - start)
"""


def scale_sim() -> Iterator[Row]:
    for work in (workloads.gemm(1024), workloads.resnet18()):
        yield Row("SCALE-Sim over the engine", work.name, scale_sim_seconds(work), engine_seconds(work), low=1000)


def engine() -> Iterator[Row]:
    for work, most in ((workloads.gemm(2048), 2), (workloads.resnet18(), 15), (workloads.resnet50(), 2)):
        yield Row("The engine over eager PyTorch", work.name, engine_seconds(work), eager_seconds(work), high=most)


def values() -> Iterator[Row]:
    goals = (workloads.gemm(1024), 3), (workloads.resnet18(), 20), (workloads.resnet50(), 3), (workloads.bert_base(), 8)
    for work, most in goals:
        yield Row("Values on Spike over eager PyTorch", work.name, spike_seconds(work), eager_seconds(work), high=most)


def handlers() -> Iterator[Row]:
    work = workloads.additions()
    slow, fast = spike_seconds(work, False), spike_seconds(work)
    yield Row("Spike's own handlers over ours", work.name, slow, fast, low=100)


def _inductor_seconds() -> float:
    compiler = str(Path(sys.prefix, "bin/x86_64-conda-linux-gnu-g++"))
    with tempfile.TemporaryDirectory() as scratch:
        # Its precompiled headers go to the temporary folder, whatever its cache is.
        empty = {"TORCHINDUCTOR_CACHE_DIR": scratch, "TMPDIR": scratch, "CXX": compiler}
        return float(python("-c", _COLD.format("torch.compile(model)(*inputs)"), environment=empty))


def cold() -> Iterator[Row]:
    call = _COLD.format("import togsim; togsim.run(model, *inputs, mode='compile')")
    with tempfile.TemporaryDirectory() as scratch:
        ours = float(python("-c", call, environment={"TOGSIM_CACHE_DIR": scratch}))
    yield Row("Cold capture and compile over Inductor's, wall", "ResNet-18", ours, _inductor_seconds(), high=0.5)


def sweep() -> Iterator[Row]:
    """The points differ in a DRAM latency, so each gives the engine as much work as the base does."""
    work, moments = workloads.resnet50(), []
    # With a setting of its own that changes nothing, no point is in the cache.
    base = load_target(TPUV3, {"core_stats_print_period_cycles": time.time_ns()})
    study = Sweep(base, Grid.checked({"dram_cl_clocks": range(13, 20)}), workers=0, scheduler=None)
    simulate(work)
    with mock.patch.object(KernelGenerator, "launch", side_effect=AssertionError("a point compiled")):
        rows = study.rows(lambda _: recording_of(work), lambda *_: moments.append(time.process_time()))
    assert all("cycles" in row for row in rows), rows
    point = min(after - before for before, after in pairwise(moments))
    yield Row("One more DRAM point of a sweep over the engine", work.name, point, engine_seconds(work), high=1.5)


def growth() -> Iterator[Row]:
    pairs = {
        "GEMM of 2,048 and 20,480 rows": (workloads.gemm(2048), workloads.gemm(20480, 2048)),
        "ResNet-18 at batch 2 and 20": (workloads.resnet18(2), workloads.resnet18(20)),
    }
    for name, (small, large) in pairs.items():
        yield Row("The engine, at ten times the work", name, engine_seconds(large), engine_seconds(small), high=12)
        yield Row("Values, at ten times the work", name, spike_seconds(large), spike_seconds(small), high=12)
        # Below a few megabytes, the figure is the allocator's noise.
        more, less = (max(engine_megabytes(work), 4) for work in (large, small))
        yield Row("The engine's memory, at ten times the work", name, more, less, high=1.5, unit="MiB")


def small_arrays() -> Iterator[Row]:
    one, four = workloads.convolution(1), workloads.convolution(4)
    target = load_target("small8")
    slow = load_target(target, {"dram_freq_mhz": 1})
    longer = (simulate(one, slow).cycles or 0) / (simulate(one, target).cycles or 1)
    name, base = f"{one.name} on small8", engine_seconds(one, target)
    yield Row(
        f"The engine, at {longer:.0f} times the cycles for the same events",
        name,
        engine_seconds(one, slow),
        base,
        high=1.5,
    )
    yield Row("The engine, at four times the events", name, engine_seconds(four, target), base, high=4.8)


GROUPS: Mapping[str, Callable[[], Iterator[Row]]] = {
    group.__name__: group
    for group in (
        scale_sim,
        output_stationary,
        engine,
        values,
        handlers,
        cold,
        commands,
        command_growth,
        sweep,
        growth,
        small_arrays,
    )
}
