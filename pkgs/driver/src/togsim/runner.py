"""Runs built programs on Spike for their values, and on the timing engine for their cycles."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from attrs import fields_dict, frozen

from togsim.binary import Binary, Builder
from togsim.dram import Dram
from togsim.mode import Mode
from togsim.observer import Observer
from togsim.stopwatch import Stopwatch
from togsim_frontend.memory_plan import MemoryPlan
from togsim_frontend.program import Launch, Program
from togsim_report import Kernel, Timing
from togsim_runtime import Engine
from togsim_spike import IndexTrap, Machine
from togsim_target import Error, Target


@frozen
class Loaded:
    """A program that is ready to run, with the binary of each launch."""

    program: Program
    plan: MemoryPlan
    binaries: Sequence[Binary]

    def addresses(self, launch: Launch) -> list[int]:
        return [self.plan.addresses[name] for name in launch.arguments]


class Runner:
    """`kernels` lists every launch so far."""

    def __init__(
        self,
        target: Target,
        mode: Mode,
        fast_handlers: bool,
        builder: Builder,
        stopwatch: Stopwatch,
        observer: Observer,
    ) -> None:
        self.kernels: list[Kernel] = []
        self._target = target
        self._mode = mode
        self._fast_handlers = fast_handlers
        self._builder = builder
        self._stopwatch = stopwatch
        self._observer = observer

    @property
    def cycles(self) -> int | None:
        return self._engine.cycle if self._mode.counts_cycles else None

    def run(self, loaded: Loaded, arguments: Sequence[Any], blank_device: str) -> list[Any]:
        """The program's outputs. In a mode without values, they are blank tensors on `blank_device`."""
        if self._mode.computes_values:
            with self._stopwatch.phase("functional"):
                outputs = self._compute(loaded, arguments)
        else:
            outputs = Dram(loaded.program, loaded.plan, blank_device).outputs()
        for index, launch in enumerate(loaded.program.launches):
            timing = self._time(loaded, index) if self._mode.counts_cycles else None
            self.kernels.append(
                Kernel(name=launch.name, ops=launch.ops, source=launch.source, macs=launch.macs, timing=timing)
            )
        return outputs

    @cached_property
    def _machine(self) -> Machine:
        return Machine(self._target, fast=self._fast_handlers)

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self._target)

    def _compute(self, loaded: Loaded, arguments: Sequence[Any]) -> list[Any]:
        dram = Dram(loaded.program, loaded.plan)
        dram.attach(arguments)
        for index, (launch, binary) in enumerate(zip(loaded.program.launches, loaded.binaries, strict=True)):
            try:
                self._machine.run(binary.executable, loaded.addresses(launch), dram.regions(launch), launch.name)
            except IndexTrap as trap:
                complaint = launch.checks[trap.site].describe(trap.value, trap.bound)
                raise Error(f"{complaint} (kernel {launch.name})") from None
            dram.release(index)
            self._observer.progress("Running on Spike", index + 1, len(loaded.binaries))
        return dram.outputs()

    def _time(self, loaded: Loaded, index: int) -> Timing:
        launch, binary = loaded.program.launches[index], loaded.binaries[index]
        with self._stopwatch.phase("timing"):
            costs = self._builder.tile_costs(binary)
            timing = self._engine.launch(binary.trace, loaded.addresses(launch), costs, launch.name)
        self._observer.progress("Counting cycles", index + 1, len(loaded.binaries))
        return Timing(**{name: getattr(timing, name) for name in fields_dict(Timing)})
