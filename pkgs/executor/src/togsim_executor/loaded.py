"""A program that is ready to run, and how one of its launches runs on Spike."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from togsim.binary import Binary
from togsim_frontend.memory_plan import MemoryPlan
from togsim_graph_ir import Launch, Program
from togsim_spike import Blank, IndexTrap, Machine, Region
from togsim_target import Error

# The element offsets of a launch's indirect transfers, for each of its cores.
Offsets = Sequence[NDArray[np.int64]]


@frozen
class Loaded:
    """A program that is ready to run, with the binary of each launch."""

    program: Program
    plan: MemoryPlan
    binaries: Sequence[Binary]

    def addresses(self, launch: Launch) -> list[int]:
        return [self.plan.addresses[name] for name in launch.arguments]

    def run(self, index: int, machine: Machine, regions: Sequence[Region | Blank], record: bool) -> Offsets:
        """Runs a launch's cores one after another. Returns their offsets, if asked to `record` them."""
        launch, executable = self.program.launches[index], self.binaries[index].executable
        offsets = []
        for core in range(launch.cores):
            arguments = [*self.addresses(launch), *launch.scalars, *([core] if launch.cores > 1 else [])]
            if record:
                offsets.append(machine.run_for_offsets(executable, arguments, regions, launch.name))
            else:
                machine.run(executable, arguments, regions, launch.name)
        return offsets


def failed_check(launch: Launch, trap: IndexTrap) -> Error:
    return Error(f"{launch.checks[trap.site].describe(trap.value, trap.bound)} (kernel {launch.name})")
