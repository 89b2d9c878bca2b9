"""A program that is ready to run, and how one of its launches runs on Spike."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from togsim_executor.memory import Allocation, Binding, Bindings
from togsim_graph_ir import Graph, Launch, Lifetime, View, lifetimes_of
from togsim_graph_passes.plan_memory import PlanMemory
from togsim_graph_passes.prefetch_weights import PrefetchWeights
from togsim_graph_passes.unroll_repeats import UnrollRepeats
from togsim_runtime import ON_CHIP_BASE
from togsim_spike import Blank, IndexTrap, Machine, Region
from togsim_target import Error, Target
from togsim_toolchain import Binary, Builder

# The element offsets of a launch's indirect transfers, for each of its cores.
type Offsets = Sequence[NDArray[np.int64]]


@frozen(eq=False)
class Program:
    """A graph whose steps are all launches and whose buffers all have addresses, with the binary of each launch."""

    graph: Graph
    binaries: Sequence[Binary]

    @classmethod
    def build(cls, planned: Graph, builder: Builder, progress: Callable[[int, int], None] | None = None) -> "Program":
        return cls(planned, builder.build(planned.launches, progress))

    @cached_property
    def addresses(self) -> Mapping[str, int]:
        """Of the buffers in DRAM."""
        buffers = self.graph.buffers.items()
        return {name: each.address for name, each in buffers if each.address is not None and not each.on_chip}

    @cached_property
    def on_chip(self) -> Mapping[str, range]:
        """The addresses by which kernels reach the buffers in the scratchpad."""
        return {
            name: range(start := ON_CHIP_BASE + (each.address or 0), start + each.size_bytes)
            for name, each in self.graph.buffers.items()
            if each.on_chip
        }

    @cached_property
    def copied(self) -> Mapping[str, slice]:
        """For each prefetch's destination, the bytes of its source that it gets."""
        return {
            each.destination: slice(start := each.first * buffer.dtype.bytes, start + buffer.size_bytes)
            for launch in self.graph.launches
            for each in launch.prefetches
            for buffer in [self.graph.buffers[each.destination]]
        }

    @cached_property
    def residents(self) -> Sequence[Sequence[str]]:
        """For each launch, the buffers in the scratchpad that are live during it."""
        live: list[list[str]] = [[] for _ in self.binaries]
        for name in self.on_chip:
            for index in range(self.lifetimes[name].first, self.lifetimes[name].last + 1):
                live[index].append(name)
        return live

    @cached_property
    def lifetimes(self) -> Mapping[str, Lifetime]:
        return lifetimes_of(self.graph)

    @cached_property
    def results(self) -> tuple[str, ...]:
        """The buffers in which it returns tensors, apart from its inputs'."""
        names = (output.buffer for output in self.graph.outputs if isinstance(output, View))
        return tuple(dict.fromkeys(name for name in names if name not in self.graph.inputs))

    @cached_property
    def constants(self) -> Bindings:
        """Their data is read-only."""
        return {
            name: Binding(Allocation(), 0, None if contents is None else np.frombuffer(contents, np.uint8))
            for name, contents in self.graph.constants.items()
        }

    def overflow(self, target: Target) -> tuple[Launch, int] | None:
        """A launch whose stack does not fit beside all else, and by how much the stack exceeds the usual room."""
        for launch, binary, live in zip(self.graph.launches, self.binaries, self.residents, strict=True):
            depth = max((self.on_chip[name].stop - ON_CHIP_BASE for name in live), default=0) / target.kernel_cores
            if binary.stack_bytes > target.stack_bytes and binary.executable.spad_bytes + depth > target.spad_bytes:
                return launch, binary.stack_bytes - target.stack_bytes
        return None

    def addresses_for(self, launch: Launch, in_dram: Mapping[str, int]) -> dict[str, int]:
        """Where a launch finds each of its buffers, when those in DRAM lie at these addresses."""
        addresses = {name: self.on_chip[name].start if name in self.on_chip else in_dram[name] for name in launch.reads}
        return addresses | {
            name: self.on_chip[copy].start - self.copied[copy].start for name, copy in launch.prefetched.items()
        }

    def arguments(self, launch: Launch, addresses: Mapping[str, int]) -> list[int]:
        """What the kernel is passed when it finds its buffers at these addresses."""
        buffers = self.graph.buffers
        pointers = (
            addresses[each.buffer] + each.offset * buffers[each.buffer].dtype.bytes for each in launch.arguments
        )
        return [*pointers, *launch.scalars]

    def run(
        self, index: int, machine: Machine, regions: Mapping[str, Region | Blank], record: bool, moved: bool = False
    ) -> Offsets:
        """Runs a launch's cores one after another. Returns their offsets, if asked to `record` them.

        `regions` has each of the launch's buffers that is not empty. If they are `moved`, each is a whole buffer, at an
        address of the caller's choice.
        """
        launch, executable = self.graph.launches[index], self.binaries[index].executable
        has_results = any(isinstance(each, Region) and each.writable for each in regions.values())
        # A table that the scalar code reads as it was loaded needs no arithmetic, which would take far longer.
        if launch.assumed and launch.address_sources == launch.assumed.keys() and not has_results:
            executable = self.binaries[index].skeleton
        addresses = self.addresses_for(launch, self.addresses)
        addresses |= {name: each.address for name, each in regions.items() if moved}
        offsets = []
        for core in range(launch.cores):
            arguments = [*self.arguments(launch, addresses), *([core] if launch.cores > 1 else [])]
            if record:
                offsets.append(machine.run_for_offsets(executable, arguments, [*regions.values()], launch.name))
            else:
                machine.run(executable, arguments, [*regions.values()], launch.name)
        return offsets


def planned(generated: Graph, target: Target) -> Graph:
    """A graph of launches with its repeats written out, each launch numbered, and its memory planned."""
    graph = UnrollRepeats().run(generated)
    if len(graph.steps) > 1 or graph.outputs or not all(map(is_hand_written, graph.launches)):
        numbered = (evolve(launch, name=f"k{index}_{launch.name}") for index, launch in enumerate(graph.launches))
        graph = evolve(graph, steps=tuple(numbered))
    if target.optimizes("prefetch"):
        graph = PrefetchWeights(target.for_compiler).run(graph)
    return PlanMemory(target).run(graph)


def is_hand_written(launch: Launch) -> bool:
    return launch.mapping is None or launch.mapping.chosen_by == "hand"


def failed_check(launch: Launch, trap: IndexTrap) -> Error:
    checks = launch.kernel.checks
    if not 0 <= trap.site < len(checks):
        return Error(str(trap))
    return Error(f"{checks[trap.site].describe(trap.value, trap.bound)} (kernel {launch.name})")
