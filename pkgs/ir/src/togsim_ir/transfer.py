"""`togsim.transfer`, the only DMA op, with its tags and `togsim.wait`."""

from collections.abc import Iterator
from enum import StrEnum

from attrs import evolve, frozen
from mlir import ir

from togsim_ir.dtypes import element_bytes
from togsim_ir.operations import (
    AttributeLike,
    emit,
    emit_value,
    operands_of,
    read_bool,
    read_int,
    read_ints,
    read_str,
    require_op,
)
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_target import signed

TRANSFER = "togsim.transfer"
TAG = "togsim.tag"
WAIT = "togsim.wait"
STORE_CHANNEL = 3


class Direction(StrEnum):
    LOAD = "load"
    STORE = "store"


@frozen(eq=False)
class Tag:
    """One of the `count` completion flags that a `togsim.tag` op declares."""

    flags: ir.Value
    index: Scalar

    @staticmethod
    def declare(count: int) -> ir.Value:
        return emit_value(TAG, [], ir.IndexType.get(), {"count": count})

    @staticmethod
    def take(operands: Iterator[ir.Value]) -> "Tag":
        return Tag(next(operands), Scalar.of(next(operands)))

    def operands(self) -> list[ir.Value]:
        return [self.flags, self.index.value]

    def wait(self) -> None:
        """From here on, every transfer issued with this tag has landed."""
        emit(WAIT, self.operands())


@frozen(eq=False)
class Walk:
    """One axis of a transfer, as the DMA engine walks it.

    On a masked axis, `clamp` is the half-open range of valid positions. With `shares_offsets`, the offset tile does not
    vary along the axis. A `run_time_stride` stands in for `dram_stride`, which is then 0.
    """

    extent: int
    dram_stride: int
    slot_stride: int
    clamp: tuple[Scalar, Scalar] | None = None
    shares_offsets: bool = False
    run_time_stride: Scalar | None = None


def strided_axes(op: ir.Operation) -> tuple[int, ...]:
    """The axes whose DRAM strides are the op's last operands."""
    return read_ints(op, "strided_axes") if "strided_axes" in op.attributes else ()


@frozen(eq=False)
class Transfer:
    """Moves one tile. Strides and indices count elements, and `fill` is raw bits.

    With `offsets`, each position's DRAM index gains its offset times `offset_stride`. An accumulating store adds in the
    tile's element type. `sub_tile` asks for the transfer to be issued in pieces of that shape. The lane axis
    passes over the last `idle_lanes` of every row, which an array that is narrower than the lanes does not reach.
    """

    direction: Direction
    dram: ir.Value
    dram_index: Scalar
    place: Place
    tag: Tag
    walks: tuple[Walk, ...]
    lane_axis: int
    lane_stride: int = 1
    channel: int = 0
    fill: int = 0
    offsets: Place | None = None
    offset_stride: int = 1
    accumulate: bool = False
    sub_tile: tuple[int, ...] | None = None
    is_async: bool = True
    idle_lanes: int = 0

    @property
    def element_bytes(self) -> int:
        return element_bytes(self.place.element_type)

    def emit(self) -> None:
        """Creates the op at the current insertion point."""
        clamps = {axis: walk.clamp for axis, walk in enumerate(self.walks) if walk.clamp}
        operands = [self.dram, self.dram_index.value, *self.place.operands(), *self.tag.operands()]
        attributes: dict[str, AttributeLike] = {
            "direction": self.direction.value,
            "channel": self.channel,
            "extents": tuple(walk.extent for walk in self.walks),
            "dram_strides": tuple(walk.dram_stride for walk in self.walks),
            "slot_strides": tuple(walk.slot_stride for walk in self.walks),
            "lane_axis": self.lane_axis,
            "lane_stride": self.lane_stride,
            "masked_axes": tuple(clamps),
            "fill": signed(self.fill, 8),
            "indirect": self.offsets is not None,
            "accumulate": self.accumulate,
            "async": self.is_async,
        }
        if self.offsets is not None:
            operands += self.offsets.operands()
            attributes["offset_stride"] = self.offset_stride
            attributes["shared_axes"] = tuple(axis for axis, walk in enumerate(self.walks) if walk.shares_offsets)
        if self.idle_lanes:
            attributes["idle_lanes"] = self.idle_lanes
        if self.sub_tile is not None:
            attributes["sub_tile"] = self.sub_tile
        strides = {axis: walk.run_time_stride for axis, walk in enumerate(self.walks) if walk.run_time_stride}
        if strides:
            attributes["strided_axes"] = tuple(strides)
        scalars = [*(bound for clamp in clamps.values() for bound in clamp), *strides.values()]
        emit(TRANSFER, operands + [scalar.value for scalar in scalars], attributes=attributes)

    @staticmethod
    def read(op: ir.Operation) -> "Transfer":
        """The transfer that a verified `togsim.transfer` describes."""
        require_op(op, TRANSFER)
        operands = iter(operands_of(op))
        dram, index, place, tag = next(operands), Scalar.of(next(operands)), Place.take(operands), Tag.take(operands)
        offsets = Place.take(operands) if read_bool(op, "indirect") else None
        clamps = {axis: (Scalar.of(next(operands)), Scalar.of(next(operands))) for axis in read_ints(op, "masked_axes")}
        strides = {axis: Scalar.of(next(operands)) for axis in strided_axes(op)}
        shared = read_ints(op, "shared_axes") if offsets else ()
        rows = zip(read_ints(op, "extents"), read_ints(op, "dram_strides"), read_ints(op, "slot_strides"), strict=True)
        return Transfer(
            Direction(read_str(op, "direction")),
            dram,
            index,
            place,
            tag,
            walks=tuple(
                Walk(*row, clamps.get(axis), axis in shared, strides.get(axis)) for axis, row in enumerate(rows)
            ),
            lane_axis=read_int(op, "lane_axis"),
            lane_stride=read_int(op, "lane_stride"),
            channel=read_int(op, "channel"),
            fill=read_int(op, "fill") % (1 << 64),
            offsets=offsets,
            offset_stride=read_int(op, "offset_stride") if offsets else 1,
            accumulate=read_bool(op, "accumulate"),
            sub_tile=read_ints(op, "sub_tile") if "sub_tile" in op.attributes else None,
            is_async=read_bool(op, "async"),
            idle_lanes=read_int(op, "idle_lanes") if "idle_lanes" in op.attributes else 0,
        )

    def with_walk(self, axis: int, walk: Walk) -> "Transfer":
        return evolve(self, walks=(*self.walks[:axis], walk, *self.walks[axis + 1 :]))

    def sliced(self, axis: int, start: Scalar, extent: int, lanes: int) -> "Transfer":
        """The piece from `start` along one axis. On the lane axis, `start` is a whole number of rounds."""
        walk = self.walks[axis]
        # A whole round of the lane axis is `lanes` times as many positions as it is slots.
        elements = start * (walk.slot_stride * (1 if axis == self.lane_axis else lanes))
        if axis == self.lane_axis and self.idle_lanes:
            elements = start // (lanes - self.idle_lanes) * (walk.slot_stride * lanes)
        clamp = walk.clamp and ((walk.clamp[0] - start).at_least(0), (walk.clamp[1] - start).at_most(extent))
        return evolve(
            self.with_walk(axis, evolve(walk, extent=extent, clamp=clamp)),
            dram_index=self.dram_index + start * (walk.run_time_stride or walk.dram_stride),
            place=self.place + elements,
            offsets=self.offsets if self.offsets is None or walk.shares_offsets else self.offsets + elements,
        )
