"""Times a program for the autotuner."""

import torch

from togsim.binary import Builder
from togsim.mode import Mode
from togsim.observer import Observer
from togsim.runner import Loaded, Runner
from togsim.stopwatch import Stopwatch
from togsim_frontend.memory_plan import plan_memory
from togsim_frontend.program import Program
from togsim_target import Target


def measure(target: Target, builder: Builder, program: Program) -> int:
    """Its cycles on an idle chip, with inputs that have no values."""
    observer = Observer()
    loaded = Loaded(program, plan_memory(program, target), builder.build(program.launches, lambda done, total: None))
    buffers = [program.buffers[name] if name else None for name in program.inputs]
    blanks = [buffer and torch.empty(buffer.elements, dtype=buffer.dtype, device="meta") for buffer in buffers]
    runner = Runner(target, Mode.TIMING, True, builder, Stopwatch(), observer)
    runner.run(loaded, blanks, "meta")
    return runner.cycles or 0
