"""Invents contents for buffers that a kernel takes its indices from, uniform over the values that it accepts."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from togsim.loaded import Offsets
from togsim_graph_ir import Buffer
from togsim_spike import IndexTrap

Bytes = NDArray[np.uint8]
# Runs the kernel on these contents of the unknown buffers.
Probe = Callable[[Mapping[str, Bytes]], Offsets]

# Larger than any axis that fits a DRAM is likely to be, and safe to scale by a stride.
_LARGEST = 2**31 - 1


def seeded_contents(buffers: Sequence[Buffer], probe: Probe, random: np.random.Generator) -> dict[str, Bytes]:
    """Integers are uniform from 0 up to the largest that the kernel uses, floats are in [0, 1), and bools fair."""
    contents = {}
    for buffer in buffers:
        if buffer.dtype.is_floating_point:
            # Truncation to few bits keeps a narrow float below 1.
            steps = 1 / torch.finfo(buffer.dtype).eps
            contents[buffer.name] = _bytes(np.floor(random.random(buffer.elements) * steps) / steps, buffer)
        else:
            largest = 1 if buffer.dtype == torch.bool else _largest_index(buffer, buffers, probe)
            contents[buffer.name] = _bytes(random.integers(0, largest, buffer.elements, endpoint=True), buffer)
    return contents


def _bytes(values: NDArray[np.generic], buffer: Buffer) -> Bytes:
    return torch.from_numpy(values).to(buffer.dtype).view(torch.uint8).numpy()


def _largest_index(buffer: Buffer, buffers: Sequence[Buffer], probe: Probe) -> int:
    """Found by trial, since a kernel may scale, shift or clamp what it loads before it checks it."""
    zeros = {each.name: np.zeros(each.size_bytes, np.uint8) for each in buffers}

    def attempt(value: int) -> bytes | IndexTrap:
        try:
            offsets = probe(zeros | {buffer.name: _bytes(np.full(buffer.elements, value), buffer)})
        except IndexTrap as trap:
            return trap
        return b"".join(each.tobytes() for each in offsets)

    top = min(_LARGEST, torch.iinfo(buffer.dtype).max)
    at_top = attempt(top)
    if isinstance(at_top, IndexTrap):
        if at_top.value == top and 0 < at_top.bound <= top and isinstance(attempt(at_top.bound - 1), bytes):
            return at_top.bound - 1
        return _first(lambda value: isinstance(attempt(value + 1), IndexTrap), top - 1)
    # Indices that are clamped stop changing at some value. Those that are hashed never do.
    if any(attempt(value) != at_top for value in (top - 1, top // 2)):
        return top
    return _first(lambda value: attempt(value) == at_top, top // 2)


def _first(holds: Callable[[int], bool], high: int) -> int:
    low = 0
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle + 1, high)
    return low
