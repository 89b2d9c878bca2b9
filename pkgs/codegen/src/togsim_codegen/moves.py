"""The actions that move a tile between DRAM and the scratchpad."""

from attrs import evolve, frozen

from togsim_codegen.cost import Cost, latency_cycles, transfer_cycles
from togsim_codegen.emission import Emission, ScratchpadBuffer
from togsim_codegen.geometry import axis_name
from togsim_ir import Tile
from togsim_ir.builder import tile_transfer
from togsim_ir.transfer import STORE_CHANNEL, Direction
from togsim_target import CompilerTarget, Number


@frozen(eq=False)
class Move:
    """One transfer, to or from element `start` of a buffer's current copy."""

    direction: Direction
    buffer: str
    tile: Tile
    spad: ScratchpadBuffer
    start: int = 0
    channel: int = 0
    fill: Number = 0
    offsets: ScratchpadBuffer | None = None
    offset_stride: int = 1
    accumulates: bool = False
    sub_tile: tuple[int, ...] | None = None

    @property
    def _scattered(self) -> set[str]:
        return {axis_name(dim) for dim in self.offsets.dims} if self.offsets else set()

    def cost(self, target: CompilerTarget) -> Cost:
        cuts = self.tile.axes[self.tile.lane].size // self.tile.lanes if self.sub_tile else 1
        busy = transfer_cycles(self.tile, self.spad.dtype.bytes, target, self._scattered, max(1, cuts))
        # A gather cannot be issued ahead of its offsets, so the core sits it out.
        stall = busy + latency_cycles(target) if self.offsets and self.direction is Direction.LOAD else 0
        return Cost(target.dma_issue_cycles * self.spad.num_subtiles + stall, busy * (1 + self.accumulates))

    def emit(self, here: Emission) -> None:
        place, tag = here.place(self.spad) + self.start, here.tag(self.spad)
        transfer = tile_transfer(self.direction, self.tile, here.drams[self.buffer], place, tag, here.at)
        if here.shapes.generic:
            transfer = here.shapes.generalised(transfer, self.tile, here.at)
        if self.offsets is not None:
            pairs = zip(self.tile.axes, transfer.walks, strict=True)
            walks = tuple(evolve(walk, shares_offsets=name not in self._scattered) for name, walk in pairs)
            transfer = evolve(transfer, walks=walks, offsets=here.place(self.offsets), offset_stride=self.offset_stride)
        evolve(
            transfer,
            channel=STORE_CHANNEL if self.direction is Direction.STORE else self.channel,
            fill=self.spad.dtype.bits_of(self.fill),
            accumulate=self.accumulates,
            sub_tile=self.sub_tile,
        ).emit()
