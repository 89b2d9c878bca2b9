"""Whole commands, each in a new process, in CPU time with its children."""

import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from attrs import frozen

from benchmarks.row import Row
from examples import resnet18

_COMMAND = ("-c", "import sys, togsim_command; sys.exit(togsim_command.main())")
_LLAMA = ("--target=tpuv6e", "--prefill=2k", "--decode=256,512,1k,2k,4k,8k,16k,32k")
_OVER_THE_UNIT = "A command over `import torch._dynamo`"

# A child's peak memory starts at its parent's, so a small process starts the command.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""
_RESNET50 = """
import torch, torchvision
model, inputs = torchvision.models.resnet50().eval().half(), (torch.randn(1, 3, 224, 224).half(),)
"""
_RECURRENT = """
import torch
class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = torch.nn.Linear(256, 256)
    def forward(self, steps):
        state = torch.zeros(8, 256)
        for step in steps:
            state = torch.tanh(self.cell(state) + step)
        return state
model, inputs = Recurrent(), (torch.randn(500, 8, 256),)
"""
# Layers of one width share a kernel, and layers that grow have one each.
_LAYERS = """
import torch
widths = [256 + {growth} * layer for layer in range({count} + 1)]
model = torch.nn.Sequential(*(torch.nn.Linear(*pair) for pair in zip(widths, widths[1:])))
inputs = (torch.randn(64, 256),)
"""
_GEMM = """
import torch
model, inputs = torch.mm, (torch.empty(8192, 2048, device="meta"), torch.empty(2048, 2048, device="meta"))
"""
_REQUESTS = """
import torch, togsim
model, x = torch.nn.Linear(512, 512), torch.randn(64, 512)
with togsim.Simulator("tpuv3", mode="timing") as sim:
    for at_ns in togsim.poisson_arrivals(50_000, {count}):
        sim.launch(model, x, at_ns=at_ns)
print(sim.report.cycles)
"""


@frozen
class Usage:
    seconds: float
    megabytes: float


@frozen
class _Folder:
    """Holds a cache that starts empty, and the model's file."""

    path: str

    def python(self, *arguments: str) -> Usage:
        environment = os.environ | {"TOGSIM_CACHE_DIR": f"{self.path}/cache"}
        command = [sys.executable, "-c", _MEASURE, sys.executable, *arguments]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if result.returncode:
            raise RuntimeError(f"python {' '.join(arguments)} failed:\n{result.stderr[-3000:]}")
        return Usage(*map(float, result.stdout.split()))

    def togsim(self, tool: str, model: str, *options: str) -> Usage:
        (file := Path(self.path, "model.py")).write_text(model)
        return self.python(*_COMMAND, tool, str(file), *options)

    def timing(self, model: str, *settings: str) -> Usage:
        return self.togsim("compile", model, "--mode=timing", *(f"--set={each}" for each in settings))


def _cold(command: Callable[[_Folder], Usage]) -> Usage:
    with tempfile.TemporaryDirectory() as path:
        return command(_Folder(path))


@cache
def _unit_seconds() -> float:
    """The median of three, since the first may have to read its files."""
    return sorted(_cold(lambda folder: folder.python("-c", "import torch._dynamo")).seconds for _ in range(3))[1]


def commands() -> Iterator[Row]:
    def row(workload: str, seconds: float, most: float) -> Row:
        return Row(_OVER_THE_UNIT, workload, seconds, _unit_seconds(), high=most)

    with tempfile.TemporaryDirectory() as path:
        folder = _Folder(path)
        yield row("ResNet-50 in fp16, empty cache", folder.timing(_RESNET50).seconds, 3.5)
        yield row("The same again", folder.timing(_RESNET50).seconds, 2.5)
        yield row("Again, with another `core_freq_mhz`", folder.timing(_RESNET50, "core_freq_mhz=1100").seconds, 3)
        yield row("Again, with twice the clock", folder.timing(_RESNET50, "core_freq_mhz=1880").seconds, math.inf)
        yield row("Again, with 64 lanes", folder.timing(_RESNET50, "vpu_num_lanes=64").seconds, 3.5)
        # The first of these sweeps has only a point whose kernels are built already.
        grids = ("--grid=vpu_num_lanes=128",), ("--grid=vpu_num_lanes=32,256", "--grid=vpu_spad_size_kb_per_lane=64,96")
        base, four = (folder.togsim("sweep", _RESNET50, "--workers=0", *grid).seconds for grid in grids)
        yield row("Each further point of its sweep over lanes and scratchpad", (four - base) / 4, 1.5)
    config = str(Path(resnet18.__file__).with_name("llama3_8b.json"))
    llm = _cold(lambda folder: folder.python(*_COMMAND, "llm", config, *_LLAMA))
    yield row("`llm` on Llama-3-8B, a prefill and 8 decodes, empty cache", llm.seconds, 8)
    yield row("A recurrent loop of 500 steps, empty cache", _cold(lambda folder: folder.timing(_RECURRENT)).seconds, 6)


def command_growth() -> Iterator[Row]:
    kinds: dict[tuple[str, int], Callable[[int], Usage]] = {
        ("like layers", 30): lambda count: _cold(lambda x: x.timing(_LAYERS.format(growth=0, count=count))),
        ("unlike kernels", 6): lambda count: _cold(lambda x: x.timing(_LAYERS.format(growth=8, count=count))),
        ("cores", 3): lambda count: _cold(lambda x: x.timing(_GEMM, f"num_cores={count}")),
        ("requests", 100): lambda count: _cold(lambda x: x.python("-c", _REQUESTS.format(count=count))),
    }
    for (kind, count), measure in kinds.items():
        less, more, name = measure(count), measure(10 * count), f"{count} and {10 * count:,} {kind}"
        yield Row("A command, at ten times the work", name, more.seconds, less.seconds, high=12)
        yield Row("Its memory", name, more.megabytes, less.megabytes, high=12, unit="MiB")
