"""Runs built programs on Spike for their values, and on the timing engine for their cycles."""

from functools import cached_property, partial
from weakref import WeakSet

from attrs import evolve

from togsim_executor.address_space import AddressSpace
from togsim_executor.call_site import CallSite
from togsim_executor.contents import Contents
from togsim_executor.indices.finder import Found, IndexFinder
from togsim_executor.memory import Allocation, Bindings
from togsim_executor.mode import Mode
from togsim_executor.observer import Observer
from togsim_executor.occupancy import Occupancy
from togsim_executor.program import Program, failed_check
from togsim_executor.stopwatch import Stopwatch
from togsim_executor.timeline import Timeline
from togsim_executor.work import entry_of, work_of
from togsim_report import Kernel
from togsim_spike import IndexTrap, Machine
from togsim_target import Target
from togsim_toolchain import Builder


class Runner:
    """One timeline. Without `fast_handlers`, every vector instruction runs on Spike's own handler."""

    def __init__(
        self, target: Target, mode: Mode, builder: Builder, observer: Observer | None = None, fast_handlers: bool = True
    ) -> None:
        self._observer = observer or Observer()
        self.stopwatch = Stopwatch()
        self.timeline = Timeline(target, self.stopwatch, self._observer)
        self.addresses = AddressSpace(target, lambda address, size: self.timeline.engine.keep_resident(address, size))
        self.occupancy = Occupancy(target)
        # The allocations that lack an update, because a call computed no values.
        self.uncomputed: WeakSet[Allocation] = WeakSet()
        # The allocations that any call has written.
        self.updated: WeakSet[Allocation] = WeakSet()
        self._target = target
        self._mode = mode
        self._fast_handlers = fast_handlers
        self._builder = builder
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

    def run(
        self,
        program: Program,
        bindings: Bindings,
        random_key: int,
        with_values: bool = False,
        site: CallSite | None = None,
    ) -> None:
        """Runs one call, `with_values` even if the mode has none. Its random ops draw from `random_key`."""
        launches, found = program.graph.launches, dict[int, Found]()
        label = (site or CallSite()).label
        self.occupancy.admit(program, bindings, self.timeline.partition)
        written = [each.allocation for name, each in bindings.items() if name in program.graph.written]
        self.updated.update(written)
        if with_values or self._mode.computes_values:
            with self.stopwatch.phase("functional"):
                found = self._compute(program, bindings, random_key)
        else:
            if self._mode.counts_cycles and any(launch.gathers for launch in launches):
                stale = {name for name, binding in bindings.items() if binding.allocation in self.uncomputed}
                with self.stopwatch.phase("functional"):
                    progress = partial(self._observer.progress, "Finding indices")
                    found = self._indices.find(program, bindings, stale, random_key, progress)
            self.uncomputed.update(written)
        if self._mode.counts_cycles:
            with self.stopwatch.phase("timing"):
                addresses = self.addresses.place(program, bindings, self.timeline.partition)
                work = list(work_of(program, addresses, found, self._builder, self._target))
            self.timeline.add([evolve(each, kernel=label(each.kernel)) for each in work])
        else:
            self.timeline.kernels += (label(entry_of(program, index, self._target)) for index in range(len(launches)))

    @cached_property
    def _machine(self) -> Machine:
        return Machine(self._target, self._fast_handlers, self._builder.plugins.instructions)

    def _compute(self, program: Program, bindings: Bindings, random_key: int) -> dict[int, Found]:
        """Returns the offsets of the launches that gather, if they are to be timed."""
        contents, found = Contents(program, bindings, random_key, self._target), {}
        for index, launch in enumerate(program.graph.launches):
            record = launch.gathers and self._mode.counts_cycles
            try:
                with contents.launch(index) as (regions, buffers), self._observer.launch(program, index, buffers):
                    offsets = program.run(index, self._machine, regions, record)
            except IndexTrap as trap:
                raise failed_check(launch, trap) from None
            if record:
                found[index] = Found(offsets)
            self._observer.progress("Running on Spike", index + 1, len(program.binaries))
        return found
