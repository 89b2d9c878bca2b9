"""The actions that move a tile between DRAM and the scratchpad."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Protocol

from attrs import evolve, frozen

from togsim_cost_model.cost import Cost, latency_cycles, transfer_cost
from togsim_cost_model.dram_rate import Streams
from togsim_graph_ir import Dim, Packing
from togsim_ir import Loop, Tile
from togsim_ir.builder import source_location, tile_transfer
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import STORE_CHANNEL, Direction
from togsim_loops.arguments import Argument
from togsim_loops.emission import Emission, ScratchpadBuffer
from togsim_loops.geometry import axis_name
from togsim_target import CompilerTarget, Number

# The scalar code that fills in a descriptor, and the axes that one has. A transfer with more is a loop of several.
_SCALAR_CYCLES, _RANK = 8, 4


class Lookup(Protocol):
    """A part of a tile's address that the kernel reads from a table."""

    @property
    def fresh_share(self) -> float:
        """Of the trips, on which it is expected to differ from the one before."""

    def offset(self, here: Emission) -> Scalar:
        """In elements."""


@frozen(eq=False)
class Move:
    """One transfer, to or from element `start` of a buffer's current copy."""

    direction: Direction
    buffer: Argument
    tile: Tile
    spad: ScratchpadBuffer
    start: int = 0
    channel: int = 0
    fill: Number = 0
    offsets: ScratchpadBuffer | None = None
    offset_stride: int = 1
    # For a gather that is prefetched: the dimension along which its offsets are taken to count up, as within a page.
    in_pages: Dim | None = None
    accumulates: bool = False
    sub_tile: tuple[int, ...] | None = None
    packing: Packing | None = None
    # In a packed buffer, each position of this loop moves the tile by so many elements more than its stride.
    panel_step: tuple[Loop, int] | None = None
    lookup: Lookup | None = None
    # The line of a hand-written kernel that asks for it.
    source: str | None = None

    @property
    def _scattered(self) -> frozenset[str]:
        return frozenset(map(axis_name, self.offsets.dims if self.offsets else ()))

    def cost(self, target: CompilerTarget, streams: Streams | None = None) -> Cost:
        tile, scattered = self.tile, self._scattered
        if self.in_pages:
            name, scattered = axis_name(self.in_pages), scattered - {axis_name(self.in_pages)}
            tile = evolve(tile, axes={**tile.axes, name: evolve(tile.axes[name], dram_stride=self.offset_stride)})
        busy = transfer_cost(
            tile, self.spad.dtype.bytes, self.buffer.on_chip, target, scattered, self.sub_tile, streams
        )
        pieces = 1
        if (excess := len(self.tile.axes) - _RANK) > 0:
            sizes = sorted(axis.size for name, axis in self.tile.axes.items() if name != self.tile.lane)
            pieces = math.prod(sizes[:excess])
        # A gather cannot be issued ahead of its offsets, so the core sits it out.
        waits = self.offsets and self.direction is Direction.LOAD and not self.in_pages
        stall = busy.dma + latency_cycles(target) if waits else 0
        issue, trips = (
            (target.dma_issue_cycles + _SCALAR_CYCLES) * self.spad.num_subtiles * pieces,
            1 + self.accumulates,
        )
        return Cost(issue + stall, busy.dram * trips, busy.rows * trips)

    def bytes_between(self, positions: Mapping[Loop, int]) -> int:
        """From the first tile to the one at these positions."""
        steps = [
            (loop, factor * int(axis.dram_stride) / axis.divisor)
            for axis in self.tile.axes.values()
            for loop, factor in axis.base.terms
            if not axis.modulus
        ]
        steps += [self.panel_step] if self.panel_step else []
        return abs(int(sum(positions.get(loop, 0) * step for loop, step in steps))) * self.spad.dtype.bytes

    def emit(self, here: Emission, block: Mapping[str, tuple[Scalar, int]] | None = None) -> None:
        """It may move just a `block` of the tile, which has a start and an extent for some axes."""
        with source_location(self.source) if self.source else nullcontext():
            self._emit(here, block)

    def _emit(self, here: Emission, block: Mapping[str, tuple[Scalar, int]] | None) -> None:
        place, tag = here.place(self.spad) + self.start, here.tag(self.spad)
        transfer = tile_transfer(self.direction, self.tile, here.drams[self.buffer.name], place, tag, here.at)
        if here.shapes.generic:
            transfer = here.shapes.generalised(transfer, self.tile, here.at)
        if self.lookup is not None:
            transfer = evolve(transfer, dram_index=transfer.dram_index + self.lookup.offset(here))
        if self.panel_step is not None:
            loop, elements = self.panel_step
            transfer = evolve(transfer, dram_index=transfer.dram_index + here.at[loop] * elements)
        if self.offsets is not None:
            pairs = zip(self.tile.axes, transfer.walks, strict=True)
            walks = tuple(evolve(walk, shares_offsets=name not in self._scattered) for name, walk in pairs)
            transfer = evolve(transfer, walks=walks, offsets=here.place(self.offsets), offset_stride=self.offset_stride)
        for axis, name in enumerate(self.tile.axes):
            if block and name in block:
                transfer = transfer.sliced(axis, *block[name], self.tile.lanes)
        evolve(
            transfer,
            channel=STORE_CHANNEL if self.direction is Direction.STORE else self.channel,
            fill=self.spad.dtype.bits_of(self.fill),
            accumulate=self.accumulates,
            sub_tile=self.sub_tile,
        ).emit()
