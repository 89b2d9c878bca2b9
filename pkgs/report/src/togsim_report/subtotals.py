"""A run's kernels summed by the phase of a training step, and by module."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Self

from attrs import frozen

from togsim_report.kernel import Kernel

PHASES = ("forward", "backward", "optimizer")


@frozen
class Subtotal:
    """The last three are None in a mode that times nothing."""

    kernels: int
    macs: int
    cycles: int | None
    read_bytes: int | None
    write_bytes: int | None

    @classmethod
    def of(cls, kernels: Sequence[Kernel]) -> Self:
        timings = [kernel.timing for kernel in kernels if kernel.timing]
        names = ("cycles", "read_bytes", "write_bytes")
        sums = (sum(getattr(each, name) for each in timings) if timings else None for name in names)
        return cls(len(kernels), sum(kernel.macs for kernel in kernels), *sums)


def _grouped(kernels: Iterable[Kernel], name_of: Callable[[Kernel], str]) -> dict[str, Subtotal]:
    groups = defaultdict(list)
    for kernel in kernels:
        groups[name_of(kernel)].append(kernel)
    return {name: Subtotal.of(group) for name, group in groups.items()}


def by_phase(kernels: Iterable[Kernel]) -> dict[str, Subtotal]:
    """Only the phases that ran."""
    found = _grouped(kernels, lambda kernel: kernel.phase)
    return {phase: found[phase] for phase in PHASES if phase in found}


def by_module(kernels: Iterable[Kernel], depth: int | None = None) -> dict[str, Subtotal]:
    """Each kernel counts once: for its own module, or for the one that holds it at that `depth`."""
    return _grouped(kernels, lambda kernel: ".".join(kernel.module.split(".")[:depth]))


def outline(kernels: Sequence[Kernel], most_rows: int) -> dict[str, Subtotal]:
    """The totals by module, at the greatest depth that has no more than so many."""
    deepest = max((kernel.module.count(".") + 1 for kernel in kernels), default=1)
    levels = (by_module(kernels, depth) for depth in range(deepest, 1, -1))
    return next((level for level in levels if len(level) <= most_rows), None) or by_module(kernels, 1)
