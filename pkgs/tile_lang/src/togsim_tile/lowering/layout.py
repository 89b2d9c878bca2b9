"""Which axes of a tile lie along the lanes and along a vector's rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

from attrs import frozen

from togsim_ir import Axis, Tile, build_tile
from togsim_ir.axis import ceil_div, round_up
from togsim_ir.lanes import VectorShape
from togsim_tile.shapes import Shape, long_axes, size_of

# The names of the axes along which a value is only repeated.
LANES, ROWS = "lanes", "rows"


@frozen
class Layout:
    """Where one is None, the value is repeated along it, so a unit axis broadcasts for nothing.

    One axis may be both: it then runs through all of a vector's rows. Further axes are outer ones.
    """

    row: int | None
    lane: int | None

    @staticmethod
    def natural(shape: Shape) -> Layout:
        axes = long_axes(shape)[-2:]
        return Layout(axes[0], axes[-1]) if axes else Layout(None, None)

    def within(self, shape: Shape) -> Layout:
        """For a value of that shape, which broadcasts."""
        return self.mapped([axis if length != 1 else None for axis, length in enumerate(shape)])

    def mapped(self, axes: Sequence[int | None]) -> Layout:
        """With axis i called `axes[i]`."""
        return Layout(*(None if axis is None else axes[axis] for axis in (self.row, self.lane)))

    def widened(self, axes: Sequence[int]) -> Layout | None:
        """For a value that also varies along these axes; None if the vector has no room for any."""
        if axes and self.row == self.lane is not None:
            return None
        spare = list(axes)
        lane = spare.pop() if self.lane is None and spare else self.lane
        return Layout(spare.pop() if self.row is None and spare else self.row, lane)


def axis_name(axis: int) -> str:
    return f"a{axis}"


@frozen(slots=False)
class Grid:
    """A shape in a layout, as vectors."""

    shape: Shape
    layout: Layout
    vector: VectorShape

    def span(self, axis: int) -> int:
        """How many positions of an axis one vector covers."""
        on_lanes, on_rows = axis == self.layout.lane, axis == self.layout.row
        return (self.vector.lanes if on_lanes else 1) * (self.vector.rows if on_rows else 1)

    def count(self, axis: int) -> int:
        return ceil_div(size_of(self.shape[axis]), self.span(axis))

    @property
    def vectors(self) -> int:
        return math.prod(map(self.count, range(len(self.shape))))

    @cached_property
    def tile(self) -> Tile:
        """Padded to whole vectors, with rows innermost as the arrays want them."""
        row, lane = self.layout.row, self.layout.lane
        axes = {
            axis_name(axis): Axis(round_up(size_of(length), self.span(axis)), 0)
            for axis, length in enumerate(self.shape)
        }
        axes |= {ROWS: Axis(self.vector.rows, 0)} if row is None else {}
        axes |= {LANES: Axis(self.vector.lanes, 0)} if lane is None else {}
        inner = list(
            dict.fromkeys([LANES if lane is None else axis_name(lane), ROWS if row is None else axis_name(row)])
        )
        return build_tile(
            "tile", self.vector.lanes, axes, [name for name in axes if name not in inner] + inner, inner[0]
        )

    def pitch(self, axis: int) -> int:
        """The elements from one vector to the next along an axis."""
        slots = self.tile.slot_strides[axis_name(axis)] * (self.vector.rows if axis == self.layout.row else 1)
        return slots * self.vector.lanes
