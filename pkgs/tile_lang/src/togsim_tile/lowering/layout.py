"""Which axes of a tile lie along the lanes and along a vector's rows."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from togsim_graph_ir import Dim
from togsim_ir import Loop
from togsim_ir.lanes import VectorShape
from togsim_loops.geometry import Geometry, VectorLayout, axis_name
from togsim_tile.shapes import Ragged, Shape, long_axes, size_of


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


def dims_of(shape: Shape) -> list[Dim]:
    return [Dim(axis, size_of(length)) for axis, length in enumerate(shape)]


def long_dims(shape: Shape) -> frozenset[Dim]:
    return frozenset(dims_of(shape)[axis] for axis in long_axes(shape))


@frozen
class Vectors:
    """A kernel's vectors. Tiles that have rows and lanes pass over the `idle_lanes`, which no array reaches."""

    shape: VectorShape
    idle_lanes: int

    @property
    def active_lanes(self) -> int:
        return self.shape.lanes - self.idle_lanes

    def geometry(self, shape: Shape, layout: Layout) -> Geometry:
        """A value that is repeated along the lanes or the rows has a further dimension of extent 1 there."""
        dims = dims_of(shape)
        lane = Dim(len(dims), 1) if layout.lane is None else dims[layout.lane]
        row = Dim(len(dims) + 1, 1) if layout.row is None else dims[layout.row]
        loops = {dim: Loop(axis_name(dim), dim.extent, dim.extent) for dim in (*dims, lane, row)}
        for dim, length in zip(dims, shape, strict=True):
            if isinstance(length, Ragged):
                # How much of it is valid is known only at run time.
                loops[dim] = Loop(axis_name(dim), length.stop, length.size, dynamic=True)
        if row == lane:
            return Geometry(VectorLayout(self.shape, lane, None), loops)
        return Geometry(VectorLayout(self.shape, lane, row, self.idle_lanes * (layout.lane is not None)), loops)
