"""Measures the simulator's own speed as three ratios, each between two timings of this one run."""

import math
import platform
import re
import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from time import perf_counter
from typing import Any

import torch

import togsim
from examples import resnet18

ADD_ELEMENTS = 1 << 22
REPEATS = 5

METHOD = f"""\
Each time is the least of {REPEATS} calls, on target tpuv3 with kernels already built, after one call to warm up.
A simulator's time is the report's host_seconds for that phase: `functional` covers allocating and poisoning buffers,
DMA and Spike, and `timing` covers the trace and the engine. Capture and compilation are in neither.
Eager PyTorch runs the same model on one thread, under no_grad."""


def simulated_seconds(
    model: Callable[..., Any], inputs: tuple[Any, ...], mode: str, fast_handlers: bool = True
) -> float:
    compiled = torch.compile(model, backend="togsim")
    totals = []
    with torch.no_grad(), togsim.Simulator("tpuv3", mode, fast_handlers=fast_handlers) as simulator:
        for _ in range(REPEATS + 1):
            compiled(*inputs)
            totals.append(float(getattr(simulator.report.host_seconds, mode)))
    return min(after - before for before, after in pairwise(totals))


def eager_seconds(model: Callable[..., Any], inputs: tuple[Any, ...]) -> float:
    times = []
    with torch.no_grad():
        for _ in range(REPEATS + 1):
            start = perf_counter()
            model(*inputs)
            times.append(perf_counter() - start)
    return min(times[1:])


def show(title: str, over: float, under: float, low: float = 0, high: float = math.inf) -> bool:
    """Prints one ratio, and returns whether it meets its goal."""
    met = low <= over / under <= high
    goal = f"at least {low:g}" if low else f"at most {high:g}"
    times = f"{over * 1e3:8.1f} ms / {under * 1e3:6.1f} ms"
    print(f"{title:<48} {times} = {over / under:6.1f}   goal: {goal}, {'met' if met else 'MISSED'}", flush=True)
    return met


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def main() -> int:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(f"{METHOD}\nHost: {processor()}; PyTorch {torch.__version__}\n", flush=True)

    operands = (torch.randn(ADD_ELEMENTS), torch.randn(ADD_ELEMENTS))
    slow, fast = (simulated_seconds(lambda a, b: a + b, operands, "functional", fast) for fast in (False, True))
    met = [show(f"fp32 add of {ADD_ELEMENTS:,}: Spike's handlers / ours", slow, fast, low=100)]

    network = (resnet18.model, resnet18.inputs)
    eager = eager_seconds(*network)
    met.append(show("ResNet-18: values / eager PyTorch", simulated_seconds(*network, "functional"), eager, high=20))
    met.append(show("ResNet-18: cycles / eager PyTorch", simulated_seconds(*network, "timing"), eager, high=15))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
