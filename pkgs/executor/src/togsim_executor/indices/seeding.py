"""Invents contents for buffers that a kernel takes its indices from, uniform over the values that it accepts."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from togsim_executor.memory import Bytes
from togsim_executor.program import Offsets
from togsim_graph_ir import Buffer
from togsim_spike import IndexTrap
from togsim_target import DType

# Runs the kernel on these contents of the unknown buffers.
Probe = Callable[[Mapping[str, Bytes]], Offsets]

# Larger than any axis that fits a DRAM is likely to be, and safe to scale by a stride.
_LARGEST = 2**31 - 1


def seeded_contents(buffers: Mapping[str, Buffer], probe: Probe, random: np.random.Generator) -> dict[str, Bytes]:
    """Integers are uniform from 0 up to the largest that the kernel uses, floats are in [0, 1), and bools fair."""
    contents = {}
    for name, buffer in buffers.items():
        if buffer.dtype.is_float:
            contents[name] = seeded_floats(buffer, random)
        else:
            largest = 1 if buffer.dtype is DType.BOOL else _largest_index(name, buffers, probe)
            contents[name] = _bytes(random.integers(0, largest, buffer.elements, endpoint=True), buffer)
    return contents


def seeded_floats(buffer: Buffer, random: np.random.Generator) -> Bytes:
    # Truncation to few bits keeps a narrow float exact, and below 1.
    steps = 2.0 ** (buffer.dtype.significand_bits - 1)
    return _bytes(np.floor(random.random(buffer.elements) * steps) / steps, buffer)


def _bytes(values: NDArray[np.generic], buffer: Buffer) -> Bytes:
    if buffer.dtype is DType.BF16:
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view(np.uint8)
    return values.astype(buffer.dtype.value).view(np.uint8)


def _largest_index(name: str, buffers: Mapping[str, Buffer], probe: Probe) -> int:
    """Found by trial, since a kernel may scale, shift or clamp what it loads before it checks it."""
    buffer, zeros = buffers[name], {other: np.zeros(each.size_bytes, np.uint8) for other, each in buffers.items()}

    def attempt(value: int) -> bytes | IndexTrap:
        try:
            offsets = probe(zeros | {name: _bytes(np.full(buffer.elements, value), buffer)})
        except IndexTrap as trap:
            # Its traceback would keep every caller's frame, and their tensors, until the next garbage collection.
            trap.__context__ = trap.__cause__ = None
            return trap.with_traceback(None)
        return b"".join(each.tobytes() for each in offsets)

    top = min(_LARGEST, int(buffer.dtype.limits[1]))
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
