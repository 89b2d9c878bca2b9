"""Tries each launch out on copies of its tensors, for the faults that right values can hide."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
from attrs import evolve

from togsim.binary import Builder
from togsim.cache import Cache
from togsim.debugging.inspector import Finding, Inspector, named_regions
from togsim.loaded import Loaded, Offsets
from togsim_runtime import Engine, Job
from togsim_spike import IndexTrap, Machine, Region
from togsim_target import Error, Target

# What fresh storage holds in each trial: a NaN or a great integer, zero, and a negative number in every type.
_POISONS = (None, 0, 0xC1C1C1C1)
# The memory plan puts tensors side by side, where a transfer that misses one may land wholly within another.
_GAP_BYTES = 1 << 40
_UNINITIALISED = "reads scratchpad or registers that it has not written"


class Sanitizer(Inspector):
    """Raises a Finding for the first kernel with a fault."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._builder = Builder(target, Cache.from_environment())
        self._machines = [Machine(target, added=self._builder.plugins.instructions, poison=each) for each in _POISONS]
        self._ordered: set[object] = set()

    @contextmanager
    def launch(self, loaded: Loaded, index: int, regions: Sequence[Region]) -> Iterator[None]:
        named, launch = named_regions(loaded, index, regions), loaded.program.launches[index]
        apart = {name: number * _GAP_BYTES for number, name in enumerate(launch.arguments, 1)}
        spread = evolve(loaded, plan=evolve(loaded.plan, addresses=apart))
        trials = [self._trial(spread, index, named, machine) for machine in self._machines]
        finished = [trial for trial in trials if trial is not None]
        if finished and len(finished) < len(trials):
            raise Finding.of(launch, f"{_UNINITIALISED}, and that reaches an index")
        for results, _ in finished[1:]:
            self._compare(loaded, index, finished[0][0], results)
        if finished:
            self._check_waits(loaded, index, finished[0][1])
        yield

    def _trial(
        self, spread: Loaded, index: int, named: Mapping[str, Region], machine: Machine
    ) -> tuple[dict[str, Region], Offsets] | None:
        """None if an index check fails, which the real run then reports."""
        launch = spread.program.launches[index]
        copies = {
            name: Region(spread.plan.addresses[name], each.data.copy() if each.writable else each.data, each.writable)
            for name, each in named.items()
        }
        try:
            return copies, spread.run(index, machine, list(copies.values()), launch.gathers)
        except IndexTrap:
            return None
        except Error as error:
            tensors = ", ".join(
                f"{name} [{each.address:#x}, {each.address + each.data.size:#x})" for name, each in copies.items()
            )
            cause = str(error).removeprefix(f"Kernel {launch.name}: ")
            raise Finding.of(launch, f"faults: {cause} Its tensors are {tensors}") from None

    def _compare(self, loaded: Loaded, index: int, one: Mapping[str, Region], other: Mapping[str, Region]) -> None:
        for name in (name for name in one if one[name].writable):
            size = loaded.program.buffers[name].dtype.itemsize
            differing = np.unique(np.flatnonzero(one[name].data != other[name].data) // size)
            if differing.size:
                raise Finding.of(
                    loaded.program.launches[index],
                    f"{_UNINITIALISED}, and that reaches {differing.size:,} elements of its output {name}, "
                    f"from element {differing[0]:,} on",
                )

    def _check_waits(self, loaded: Loaded, index: int, offsets: Offsets) -> None:
        """Spike completes a transfer at once, so only the timing engine can tell."""
        launch = loaded.program.launches[index]
        (binary,) = self._builder.build([launch], lambda done, total: None)
        if (kind := (binary.key, launch.scalars)) in self._ordered:
            return
        self._ordered.add(kind)
        arguments, costs = [*loaded.addresses(launch), *launch.scalars], self._builder.tile_costs(binary)
        job = Job(binary.trace, arguments, costs, launch.name, launch.cores, offsets or None)
        try:
            list(Engine(self._target).run({0: [job]}))
        except Error as error:
            if not (found := re.search(r"missing wait: (.*) scratchpad region (\d+)", str(error))):
                raise
            buffers = re.findall(r"memref\.global @(\w+) : memref<(\d+)x", launch.mlir)
            parts = [name for name, count in buffers for _ in range(int(count))]
            name = parts[int(found[2])] if int(found[2]) < len(parts) else f"region {found[2]}"
            raise Finding.of(
                launch, f"has a use before its wait: {found[1]} {name} while a load may still be filling it"
            ) from None
