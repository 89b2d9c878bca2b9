"""A tile: axes, and the scratchpad layout that follows from them."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import sympy
from attrs import frozen

from togsim_ir.axis import Axis, Loop, ceil_div
from togsim_target import Error


@frozen(eq=False)
class Tile:
    """A box of a tensor and its layout in the scratchpad, made by `build_tile`.

    A slot is one row of the scratchpad: an element in every lane.
    """

    name: str
    lanes: int
    axes: Mapping[str, Axis]
    lane: str
    lane_stride: int
    dram_offset: int
    slot_strides: Mapping[str, int]
    slots: int
    idle_lanes: int = 0

    @property
    def active_lanes(self) -> int:
        """How many positions of the lane axis a slot holds."""
        return self.lanes - self.idle_lanes

    @property
    def elements(self) -> int:
        """The scratchpad that it takes, padding included."""
        return self.slots * self.lanes

    @cached_property
    def loops(self) -> frozenset[Loop]:
        """The loops that move it."""
        return frozenset(loop for axis in self.axes.values() for loop, _ in axis.base.terms if loop.moves)

    @property
    def dram_index(self) -> sympy.Expr:
        """The element of the DRAM buffer at the tile's origin."""
        return sympy.Add(self.dram_offset, *(axis.start * axis.dram_stride for axis in self.axes.values()))


def build_tile(
    name: str,
    lanes: int,
    axes: Mapping[str, Axis],
    sram_order: Sequence[str],
    lane: str,
    lane_stride: int = 1,
    dram_offset: int = 0,
    idle_lanes: int = 0,
) -> Tile:
    """Lays `axes` out in the scratchpad, outermost first as in `sram_order`, with `lane` dealt across the lanes."""
    if sorted(sram_order) != sorted(axes):
        raise Error(f"tile {name}: sram_order {tuple(sram_order)} must name each of the axes {tuple(axes)} once")
    if lane not in axes:
        raise Error(f"tile {name}: the lane axis {lane!r} is none of the axes {tuple(axes)}")
    if lane_stride < 1:
        raise Error(f"tile {name}: the lane stride must be positive, not {lane_stride}")
    strides, slots = {}, 1
    for axis in reversed(sram_order):
        strides[axis] = slots
        size = axes[axis].size
        slots *= lane_stride * ceil_div(size, lane_stride * (lanes - idle_lanes)) if axis == lane else size
    return Tile(name, lanes, dict(axes), lane, lane_stride, dram_offset, strides, slots, idle_lanes)
