"""A run's kernels summed by the phase of a training step, and by module."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Self

from attrs import frozen

from togsim_energy import Energy
from togsim_report.kernel import Kernel

PHASES = ("forward", "backward", "optimizer")

type EnergyOf = Callable[[Kernel], Energy | None]


@frozen
class Subtotal:
    """The last four are None in a mode that times nothing."""

    kernels: int
    macs: int
    cycles: int | None
    read_bytes: int | None
    write_bytes: int | None
    energy_j: float | None

    @classmethod
    def of(cls, kernels: Sequence[Kernel], energy_of: EnergyOf) -> Self:
        timings = [kernel.timing for kernel in kernels if kernel.timing]
        names = ("cycles", "read_bytes", "write_bytes")
        cycles, read_bytes, write_bytes = (
            sum(getattr(each, name) for each in timings) if timings else None for name in names
        )
        joules = [energy.total_j for energy in map(energy_of, kernels) if energy]
        macs = sum(kernel.macs for kernel in kernels)
        return cls(len(kernels), macs, cycles, read_bytes, write_bytes, sum(joules) if joules else None)


def _grouped(kernels: Iterable[Kernel], energy_of: EnergyOf, name_of: Callable[[Kernel], str]) -> dict[str, Subtotal]:
    groups = defaultdict(list)
    for kernel in kernels:
        groups[name_of(kernel)].append(kernel)
    return {name: Subtotal.of(group, energy_of) for name, group in groups.items()}


def by_phase(kernels: Iterable[Kernel], energy_of: EnergyOf) -> dict[str, Subtotal]:
    """Only the phases that ran."""
    found = _grouped(kernels, energy_of, lambda kernel: kernel.phase)
    return {phase: found[phase] for phase in PHASES if phase in found}


def by_module(kernels: Iterable[Kernel], energy_of: EnergyOf, depth: int | None = None) -> dict[str, Subtotal]:
    """Each kernel counts once: for its own module, or for the one that holds it at that `depth`."""
    return _grouped(kernels, energy_of, lambda kernel: _holder(kernel.module, depth))


def outline(kernels: Sequence[Kernel], energy_of: EnergyOf, most_rows: int) -> dict[str, Subtotal]:
    """The totals by module, at the greatest depth that has no more than so many."""
    deepest = max((kernel.module.count(".") + 1 for kernel in kernels), default=1)
    paths = {kernel.module for kernel in kernels}
    fitting = (each for each in range(deepest, 1, -1) if len({_holder(path, each) for path in paths}) <= most_rows)
    return by_module(kernels, energy_of, next(fitting, 1))


def _holder(path: str, depth: int | None) -> str:
    return ".".join(path.split(".")[:depth])
