"""Gives each buffer its scratchpad."""

from collections.abc import Mapping, Sequence

from attrs import define

from togsim_ir.builder import buffer_bytes
from togsim_loops.emission import ScratchpadBuffer
from togsim_target import DType
from togsim_tile.lowering.actions import Action, Looped
from togsim_tile.lowering.buffers import Buffer


def lifetimes(body: Sequence[Action | Looped]) -> dict[Buffer, range]:
    """In order of first use, counted in actions. A buffer that enters a loop lives until the loop ends."""
    first: dict[Buffer, int] = {}
    last: dict[Buffer, int] = {}

    def visit(items: Sequence[Action | Looped], now: int) -> int:
        for item in items:
            if isinstance(item, Looped):
                for move in (move for each in item.nested() for move in each.prefetched):
                    first.setdefault(move.buffer, now)
                    last[move.buffer] = now + 1
                start, now = now + 1, visit(item.body, now + 1)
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
    buffers: list[ScratchpadBuffer]

    def size_bytes(self, lanes: int) -> int:
        return buffer_bytes(self.copies * self.elements, self.dtype, lanes)


def allocate(lives: Mapping[ScratchpadBuffer, range], shares: bool) -> list[Storage]:
    """Sharing saves room, but a buffer then waits for the transfers of the one before it."""
    storages: list[Storage] = []
    for buffer, life in lives.items():
        elements, kind = buffer.part_elements, (buffer.dtype, buffer.num_buffers)
        free = [
            each
            for each in (storages if shares else ())
            if (each.dtype, each.copies) == kind and lives[each.buffers[-1]].stop <= life.start
        ]
        storage = min(free, key=lambda each: abs(each.elements - elements), default=None)
        if storage is None:
            storages.append(storage := Storage(*kind, elements, []))
        storage.elements = max(storage.elements, elements)
        storage.buffers.append(buffer)
    return storages
