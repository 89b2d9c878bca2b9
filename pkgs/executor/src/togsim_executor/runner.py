"""Runs built programs on Spike for their values, and on the timing engine for their cycles."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from hashlib import sha1
from typing import Any

from togsim.address_space import AddressSpace
from togsim.binary import Builder
from togsim.debugging.inspector import Inspector, all_of
from togsim.dram import Dram
from togsim.indices.finder import Found, IndexFinder
from togsim.loaded import Loaded, failed_check
from togsim.mode import Mode
from togsim.observer import Observer
from togsim.stopwatch import Stopwatch
from togsim.timeline import Timeline, Work
from togsim_graph_ir import Launch
from togsim_report import Kernel
from togsim_runtime import Job
from togsim_spike import IndexTrap, Machine
from togsim_target import Target

__all__ = ["Loaded", "Runner"]


class Runner:
    def __init__(
        self,
        target: Target,
        mode: Mode,
        fast_handlers: bool,
        builder: Builder,
        stopwatch: Stopwatch,
        observer: Observer,
        inspectors: Sequence[Inspector] = (),
    ) -> None:
        self.timeline = Timeline(target, stopwatch, observer)
        self.addresses = AddressSpace(target, lambda address, size: self.timeline.engine.keep_resident(address, size))
        self._target = target
        self._mode = mode
        self._fast_handlers = fast_handlers
        self._builder = builder
        self._stopwatch = stopwatch
        self._observer = observer
        self._inspectors = inspectors
        self._indices = IndexFinder(lambda: self._machine)

    @property
    def kernels(self) -> list[Kernel]:
        """Every launch so far."""
        self.timeline.synchronize()
        return self.timeline.kernels

    @property
    def cycles(self) -> int | None:
        self.timeline.synchronize()
        return self.timeline.engine.cycle if self._mode.counts_cycles else None

    def run(self, loaded: Loaded, arguments: Sequence[Any], blank_device: str) -> list[Any]:
        """The program's outputs. In a mode without values, they are blank tensors on `blank_device`."""
        found: dict[int, Found] = {}
        if self._mode.computes_values:
            with self._stopwatch.phase("functional"):
                outputs = self._compute(loaded, arguments, found)
        else:
            outputs = Dram(loaded.program, loaded.plan, blank_device).outputs()
        if self._mode is Mode.TIMING:
            if any(launch.gathers for launch in loaded.program.launches):
                with self._stopwatch.phase("functional"):
                    found = self._indices.find(loaded, arguments, partial(self._observer.progress, "Finding indices"))
            self._indices.note_call(loaded, arguments, outputs)
        if self._mode.counts_cycles:
            with self._stopwatch.phase("timing"):
                addresses = self.addresses.place(
                    loaded.program, loaded.plan, arguments, outputs, self.timeline.partition
                )
                work = [self._work(loaded, index, addresses, found.get(index)) for index in range(len(loaded.binaries))]
            self.timeline.add(work)
        else:
            self.timeline.kernels += map(_kernel, loaded.program.launches)
        return outputs

    @cached_property
    def _machine(self) -> Machine:
        return Machine(self._target, self._fast_handlers, self._builder.plugins.instructions)

    def _compute(self, loaded: Loaded, arguments: Sequence[Any], found: dict[int, Found]) -> list[Any]:
        dram = Dram(loaded.program, loaded.plan)
        dram.attach(arguments)
        for index, launch in enumerate(loaded.program.launches):
            record = launch.gathers and self._mode.counts_cycles
            regions = dram.regions(launch)
            try:
                with all_of(each.launch(loaded, index, regions) for each in self._inspectors):
                    offsets = loaded.run(index, self._machine, regions, record)
            except IndexTrap as trap:
                raise failed_check(launch, trap) from None
            if record:
                found[index] = Found(offsets)
            dram.release(index)
            self._observer.progress("Running on Spike", index + 1, len(loaded.binaries))
        return dram.outputs()

    def _work(self, loaded: Loaded, index: int, addresses: Mapping[str, int], found: Found | None) -> Work:
        launch, binary = loaded.program.launches[index], loaded.binaries[index]
        arguments = [*(addresses[name] for name in launch.arguments), *launch.scalars]
        costs, offsets = self._builder.tile_costs(binary), None if found is None else found.offsets
        job = Job(binary.trace, arguments, costs, launch.name, launch.cores, offsets, starts_graph=index == 0)
        kind = (
            binary.key,
            index == 0 and self._target.graph_launch_cycles,
            launch.scalars,
            launch.cores,
            *(sha1(each.data).digest() for each in offsets or ()),
        )
        return Work(_kernel(launch, seeded_indices=found is not None and found.seeded), job, kind)


def _kernel(launch: Launch, seeded_indices: bool = False) -> Kernel:
    return Kernel(
        name=launch.name,
        ops=launch.ops,
        source=launch.source,
        macs=launch.macs,
        timing=None,
        module=launch.module,
        cores=launch.cores,
        mapping=launch.mapping,
        seeded_indices=seeded_indices,
    )
