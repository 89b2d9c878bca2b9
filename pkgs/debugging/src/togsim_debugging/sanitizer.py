"""Tries each launch out on copies of its tensors, for the faults that right values can hide."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from togsim_debugging.finding import Finding
from togsim_executor import Observer, Offsets, Program
from togsim_runtime import Engine, Job
from togsim_spike import IndexTrap, Machine, Region
from togsim_target import Error, Target
from togsim_toolchain import Builder, Cache, load_plugins, read_plugins

# What fresh storage holds in each trial: a NaN or a great integer, zero, and a negative number in every type.
_POISONS = (None, 0, 0xC1C1C1C1)
# The memory plan puts tensors side by side, where a transfer that misses one may land wholly within another.
_GAP_BYTES = 1 << 40
_UNINITIALISED = "reads scratchpad or registers that it has not written"


class Sanitizer(Observer):
    """Raises a Finding for the first kernel with a fault."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._builder = Builder(target, load_plugins(read_plugins(target)), Cache.from_environment())
        self._machines = [Machine(target, added=self._builder.plugins.instructions, poison=each) for each in _POISONS]
        self._ordered: set[object] = set()

    @contextmanager
    def launch(self, program: Program, index: int, regions: Mapping[str, Region]) -> Iterator[None]:
        launch = program.graph.launches[index]
        trials = [self._trial(program, index, regions, machine) for machine in self._machines]
        finished = [trial for trial in trials if trial is not None]
        if finished and len(finished) < len(trials):
            raise Finding.of(launch, f"{_UNINITIALISED}, and that reaches an index")
        for results, _ in finished[1:]:
            self._compare(program, index, finished[0][0], results)
        if finished:
            self._check_waits(program, index, finished[0][1])
        yield

    def _trial(
        self, program: Program, index: int, named: Mapping[str, Region], machine: Machine
    ) -> tuple[dict[str, Region], Offsets] | None:
        """None if an index check fails, which the real run then reports."""
        launch = program.graph.launches[index]
        copies = {
            name: Region(number * _GAP_BYTES, each.data.copy() if each.writable else each.data, each.writable)
            for number, (name, each) in enumerate(named.items(), 1)
        }
        try:
            return copies, program.run(index, machine, copies, launch.gathers, moved=True)
        except IndexTrap:
            return None
        except Error as error:
            tensors = ", ".join(
                f"{name} [{each.address:#x}, {each.address + each.data.size:#x})" for name, each in copies.items()
            )
            cause = str(error).removeprefix(f"Kernel {launch.name}: ")
            raise Finding.of(launch, f"faults: {cause} Its tensors are {tensors}") from None

    def _compare(self, program: Program, index: int, one: Mapping[str, Region], other: Mapping[str, Region]) -> None:
        for name in (name for name in one if one[name].writable):
            size = program.graph.buffers[name].dtype.bytes
            differing = np.unique(np.flatnonzero(one[name].data != other[name].data) // size)
            if differing.size:
                raise Finding.of(
                    program.graph.launches[index],
                    f"{_UNINITIALISED}, and that reaches {differing.size:,} elements of its output {name}, "
                    f"from element {differing[0]:,} on",
                )

    def _check_waits(self, program: Program, index: int, offsets: Offsets) -> None:
        """Spike completes a transfer at once, so only the timing engine can tell."""
        launch = program.graph.launches[index]
        (binary,) = self._builder.build([launch])
        if (kind := (binary.key, launch.scalars)) in self._ordered:
            return
        self._ordered.add(kind)
        arguments = program.arguments(launch, program.addresses_for(launch, program.addresses))
        costs = self._builder.tile_costs(binary)
        job = Job(self._builder.traces([binary])[0], arguments, costs, launch.name, launch.cores, offsets or None)
        try:
            list(Engine(self._target).run({0: [job]}))
        except Error as error:
            if not (found := re.search(r"missing wait: (.*) scratchpad region (\d+)", str(error))):
                raise
            buffers = re.findall(r"memref\.global @(\w+) : memref<(\d+)x", launch.kernel.mlir)
            parts = [name for name, count in buffers for _ in range(int(count))]
            name = parts[int(found[2])] if int(found[2]) < len(parts) else f"region {found[2]}"
            raise Finding.of(
                launch, f"has a use before its wait: {found[1]} {name} while a load may still be filling it"
            ) from None
