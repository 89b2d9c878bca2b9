"""Reports made up for the views."""

import random

import numpy as np

from togsim_energy import Prices
from togsim_report import HostSeconds, Kernel, Report, Request, ScratchpadUse, Tensor, Timing, Track, UnitTime
from togsim_target import load_target

# Markup for HTML, Plotly, string templates and spreadsheets alike.
HOSTILE = '=1+1</script><img src=x onerror="window.injected=1"><b>$data %{x}</b>,"\u00e9\n<!--'
CHIP = load_target("small8", {"core_freq_mhz": 1000, "num_cores": 2, "num_systolic_array_per_core": 1})


def kernel(name: str, start: int, cycles: int, core: int = 0) -> Kernel:
    """It loads 64 bytes a cycle for its first half, and computes for its second."""
    half = cycles // 2
    timing = Timing(
        start_cycle=start,
        cycles=cycles,
        read_bytes=64 * half,
        write_bytes=0,
        row_hits=1,
        row_requests=2,
        array_busy_cycles=half,
        vector_busy_cycles=0,
        dma_wait_cycles=half,
    )
    return Kernel(
        name=name,
        ops=(name,),
        source=f"{name}.py:{cycles}",
        macs=32 * half,
        timing=timing,
        module=f"layers.{cycles % 7}.{name}",
        mapping={"key": name, "chosen_by": "heuristic", "parameters": {"TILE_M": 8}},
        tensors=(
            Tensor(name=name, size_bytes=2048, space="prefetched", written=False, packed=True),
            Tensor(name="x", size_bytes=64 * half, space="dram", written=False),
            Tensor(name="y", size_bytes=16 * cycles, space="scratchpad", written=True),
        ),
        scratchpad=ScratchpadUse(tile_bytes=65536, intermediate_bytes=16 * cycles, prefetched_bytes=2048),
        units=(
            UnitTime(core, "vector", 0, {"load": half, "array": cycles - half}),
            UnitTime(core, "array0", half, {"memory": half}),
        ),
        counts={"mac_int8": 64 * half, "dram_read_byte": 64 * half},
        tracks=(
            Track(core, "load", np.array([[0.0, half, half, 64 * half]])),
            Track(core, "array0", np.array([[half, 2.0 * half, half, 0]])),
        ),
    )


def report_of(count: int, first_name: str = "first") -> Report:
    draw, kernels, start = random.Random(0), [], 0
    for index in range(count):
        cycles = 2 * draw.randrange(100, 1000)
        kernels.append(kernel(f"k{index}" if index else first_name, start, cycles, core=index % 2))
        start += cycles
    request = Request(
        name=first_name, stream=3, partition=0, arrival_ns=0, start_ns=0, end_ns=start, read_bytes=1, write_bytes=2
    )
    return Report(
        target=CHIP,
        mode="timing",
        cycles=start,
        kernels=tuple(kernels),
        kernels_compiled=0,
        host_seconds=HostSeconds(),
        requests=(request,),
        prices=Prices.of(CHIP, {}),
    )
