"""The actions of the DMA engine."""

from collections.abc import Sequence

from attrs import evolve, frozen

from togsim_cost_model.cost import Cost, latency_cycles
from togsim_ir import Axis, Tile
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Direction, Tag
from togsim_loops import moves
from togsim_loops.arguments import Argument
from togsim_loops.emission import Emission, ScratchpadBuffer
from togsim_loops.geometry import axis_name
from togsim_target import CompilerTarget
from togsim_tile.graph import Window
from togsim_tile.lowering.buffers import Buffer, Placement
from togsim_tile.lowering.layout import dims_of
from togsim_tile.shapes import Ragged


@frozen(eq=False)
class Move:
    """One transfer. A load writes zeros where a ragged axis is not valid, and a store leaves DRAM alone there.

    A store that `drains` has its buffer to itself, so the next trip can fill another copy meanwhile.
    """

    direction: Direction
    window: Window
    buffer: Buffer
    source: str
    offsets: Buffer | None = None
    accumulates: bool = False
    drains: bool = False

    @property
    def buffers(self) -> Sequence[Buffer]:
        return [self.buffer, *filter(None, [self.offsets])]

    def tile(self, placement: Placement) -> Tile:
        window, tile, axes = self.window, placement.tile(self.buffer), {}
        for dim, length, start, stride in zip(
            dims_of(window.shape), window.shape, window.starts, window.strides, strict=True
        ):
            # An axis of a gather has no stride, and takes its clamp from the loop that its indices came from.
            valid, start = ((0, length.stop), length.start) if isinstance(length, Ragged) else (None, start)
            axes[axis_name(dim)] = Axis(dim.extent, stride, start, valid=valid)
        for name in [name for name in tile.axes if name not in axes]:
            axes[name] = tile.axes[name] if self.direction is Direction.LOAD else Axis(1, 0)
        return evolve(tile, axes=axes, dram_offset=window.offset)

    def lowered(self, placement: Placement) -> moves.Move:
        parameter = self.window.parameter
        return moves.Move(
            self.direction,
            Argument(parameter.name, parameter.operand.dtype, parameter.operand.elements),
            self.tile(placement),
            placement.spad(self.buffer),
            offsets=placement.spad(self.offsets) if self.offsets else None,
            accumulates=self.accumulates,
            source=self.source,
        )


@frozen(eq=False)
class AwaitStores:
    """Holds the core until what was stored from these buffers is in DRAM, where a load is about to read it."""

    stored: Sequence[Buffer]
    source: str
    buffers: Sequence[Buffer] = ()

    def lowered(self, placement: Placement) -> "_Waits":
        return _Waits([placement.spad(buffer) for buffer in self.stored])


@frozen(eq=False)
class _Waits:
    spads: Sequence[ScratchpadBuffer]

    def cost(self, target: CompilerTarget) -> Cost:
        return Cost(latency_cycles(target) * bool(self.spads))

    def emit(self, here: Emission) -> None:
        for spad in self.spads:
            for copy in range(spad.num_buffers):
                Tag(here.tags[spad], Scalar(copy)).wait()
