"""The actions of the DMA engine."""

from collections.abc import Sequence

from attrs import evolve, frozen

from togsim_ir import Axis
from togsim_ir.builder import tile_transfer
from togsim_ir.control import branch
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Direction
from togsim_tile.graph import Window
from togsim_tile.lowering.buffers import Buffer, Here
from togsim_tile.lowering.layout import axis_name
from togsim_tile.shapes import Ragged, long_axes, size_of


@frozen(eq=False)
class Move:
    """One transfer. A load writes zeros where a ragged axis is not valid, and a store leaves DRAM alone there."""

    direction: Direction
    window: Window
    buffer: Buffer
    source: str
    offsets: Buffer | None = None
    accumulates: bool = False

    @property
    def buffers(self) -> Sequence[Buffer]:
        return [self.buffer, *filter(None, [self.offsets])]

    def emit(self, here: Here) -> None:
        window, tile = self.window, self.buffer.grid(here.vector).tile
        axes = {}
        for axis, (length, start, stride) in enumerate(zip(window.shape, window.starts, window.strides, strict=True)):
            # An axis of a gather has no stride, and takes its clamp from the loop that its indices came from.
            valid, start = ((0, length.stop), length.start) if isinstance(length, Ragged) else (None, start)
            axes[axis_name(axis)] = Axis(size_of(length), stride, start, valid=valid)
        for name in [name for name in tile.axes if name not in axes]:
            axes[name] = tile.axes[name] if self.direction is Direction.LOAD else Axis(1, 0)
        at = {loop: trip * loop.tile for loop, trip in here.trips.items()}
        transfer = tile_transfer(
            self.direction,
            evolve(tile, axes=axes, dram_offset=window.offset),
            here.drams[window.parameter],
            here.place(self.buffer),
            here.tag(self.buffer),
            at,
        )
        if self.offsets is not None:
            varying = long_axes(self.offsets.shape)
            walks = tuple(evolve(walk, shares_offsets=axis not in varying) for axis, walk in enumerate(transfer.walks))
            transfer = evolve(transfer, walks=walks, offsets=here.place(self.offsets))
        evolve(transfer, accumulate=self.accumulates).emit()


@frozen(eq=False)
class Ahead:
    """A load for the first trip of the loops that its buffer alternates with, or else for the trip after this one."""

    move: Move
    first: bool

    @property
    def source(self) -> str:
        return self.move.source

    @property
    def buffers(self) -> Sequence[Buffer]:
        return self.move.buffers

    def emit(self, here: Here) -> None:
        loops = self.move.buffer.alternates
        counts = [loop.trips for loop in loops]
        first, end = here.own_trips(loops)
        trip = first if self.first else here.trips_so_far(loops) + 1
        branch(
            trip < end,
            lambda: self.move.emit(here.on(dict(zip(loops, trip.digits(counts), strict=True)))),
        )


@frozen(eq=False)
class AwaitStores:
    """Holds the core until what was stored from these buffers is in DRAM, where a load is about to read it."""

    stored: Sequence[Buffer]
    source: str
    buffers: Sequence[Buffer] = ()

    def emit(self, here: Here) -> None:
        for buffer in self.stored:
            for copy in range(buffer.copies):
                here.tag(buffer, Scalar(copy)).wait()
