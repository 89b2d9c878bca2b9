"""Gives each buffer its scratchpad."""

from collections.abc import Iterator, Sequence

from attrs import define

from togsim_ir.builder import buffer_bytes
from togsim_ir.lanes import VectorShape
from togsim_target import DType
from togsim_tile.lowering.buffers import Action, Buffer, Looped


def actions_of(body: Sequence[Action | Looped], times: int = 1) -> Iterator[tuple[Action, int]]:
    """Each action, and how often it runs."""
    for item in body:
        if isinstance(item, Looped):
            yield from actions_of(item.body, times * item.loop.trips)
        else:
            yield item, times


def lifetimes(body: Sequence[Action | Looped]) -> dict[Buffer, range]:
    """In order of first use, counted in actions. A buffer that enters a loop lives until the loop ends."""
    first: dict[Buffer, int] = {}
    last: dict[Buffer, int] = {}

    def visit(items: Sequence[Action | Looped], now: int) -> int:
        for item in items:
            if isinstance(item, Looped):
                start, now = now, visit(item.body, now)
                last.update({buffer: now - 1 for buffer in first if first[buffer] < start <= last[buffer]})
                continue
            for buffer in item.buffers:
                first.setdefault(buffer, now)
                last[buffer] = now
            now += 1
        return now

    visit(body, 0)
    return {buffer: range(first[buffer], last[buffer] + 1) for buffer in first}


@define(eq=False)
class Storage:
    """One allocation, which its buffers hold in turn."""

    dtype: DType
    copies: int
    elements: int
    buffers: list[Buffer]

    def size_bytes(self, lanes: int) -> int:
        return buffer_bytes(self.copies * self.elements, self.dtype, lanes)


def allocate(lives: dict[Buffer, range], vector: VectorShape, shares: bool) -> list[Storage]:
    """Sharing saves room, but a buffer then waits for the transfers of the one before it."""
    storages: list[Storage] = []
    for buffer, life in lives.items():
        elements = buffer.elements(vector)
        free = [
            each
            for each in (storages if shares else ())
            if (each.dtype, each.copies) == (buffer.dtype, buffer.copies) and lives[each.buffers[-1]].stop <= life.start
        ]
        storage = min(free, key=lambda each: abs(each.elements - elements), default=None)
        if storage is None:
            storages.append(storage := Storage(buffer.dtype, buffer.copies, elements, []))
        storage.elements = max(storage.elements, elements)
        storage.buffers.append(buffer)
    return storages
