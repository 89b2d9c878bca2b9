"""A program that is ready to run, and how one of its launches runs on Spike."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from togsim_executor.memory import Allocation, Binding, Bindings
from togsim_graph_ir import Graph, Launch, Lifetime, View, lifetimes_of
from togsim_graph_passes.plan_memory import PlanMemory
from togsim_graph_passes.unroll_repeats import UnrollRepeats
from togsim_spike import Blank, IndexTrap, Machine, Region
from togsim_target import Chip, Core, Error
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
        return {name: each.address for name, each in self.graph.buffers.items() if each.address is not None}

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

    def overflow(self, core: Core) -> tuple[Launch, int] | None:
        """A launch whose stack does not fit beside its tiles, and by how much the stack exceeds the usual room."""
        for launch, binary in zip(self.graph.launches, self.binaries, strict=True):
            if binary.stack_bytes > core.stack_bytes and binary.executable.spad_bytes > core.spad_bytes:
                return launch, binary.stack_bytes - core.stack_bytes
        return None

    def arguments(self, launch: Launch, addresses: Mapping[str, int]) -> list[int]:
        """What the kernel is passed when its buffers lie at these addresses."""
        buffers = self.graph.buffers
        pointers = (
            addresses[each.buffer] + each.offset * buffers[each.buffer].dtype.bytes for each in launch.arguments
        )
        return [*pointers, *launch.scalars]

    def run(self, index: int, machine: Machine, regions: Mapping[str, Region | Blank], record: bool) -> Offsets:
        """Runs a launch's cores one after another. Returns their offsets, if asked to `record` them.

        `regions` has each of the launch's buffers that is not empty.
        """
        launch, executable = self.graph.launches[index], self.binaries[index].executable
        addresses = {name: regions[name].address if name in regions else self.addresses[name] for name in launch.reads}
        offsets = []
        for core in range(launch.cores):
            arguments = [*self.arguments(launch, addresses), *([core] if launch.cores > 1 else [])]
            if record:
                offsets.append(machine.run_for_offsets(executable, arguments, [*regions.values()], launch.name))
            else:
                machine.run(executable, arguments, [*regions.values()], launch.name)
        return offsets


def planned(generated: Graph, chip: Chip) -> Graph:
    """A graph of launches with its repeats written out, each launch numbered, and its memory planned."""
    graph = UnrollRepeats().run(generated)
    if len(graph.steps) > 1 or graph.outputs or not all(map(is_hand_written, graph.launches)):
        numbered = (evolve(launch, name=f"k{index}_{launch.name}") for index, launch in enumerate(graph.launches))
        graph = evolve(graph, steps=tuple(numbered))
    return PlanMemory(chip).run(graph)


def is_hand_written(launch: Launch) -> bool:
    return launch.mapping is None or launch.mapping.chosen_by == "hand"


def failed_check(launch: Launch, trap: IndexTrap) -> Error:
    checks = launch.kernel.checks
    if not 0 <= trap.site < len(checks):
        return Error(str(trap))
    return Error(f"{checks[trap.site].describe(trap.value, trap.bound)} (kernel {launch.name})")
