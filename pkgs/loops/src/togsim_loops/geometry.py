"""How a nest's dimensions fall onto loops, vector rows and lanes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache

from attrs import evolve, field, frozen

from togsim_graph_ir import Box, Dim
from togsim_ir import Axis, Loop, Tile, build_tile
from togsim_ir.axis import ceil_div, round_up
from togsim_ir.lanes import VectorShape


def axis_name(dim: Dim) -> str:
    return f"d{dim.serial}"


@lru_cache(maxsize=4096)
def loop_over(dim: Dim, tile: int) -> Loop:
    return Loop(axis_name(dim), dim.extent, tile, dim.dynamic)


@frozen(cache_hash=True)
class VectorLayout:
    """One vector covers a lane's worth of `lane` by some positions of `row`; with no `row`, a longer run of `lane`.

    Beside an array that is narrower than the lanes, the last `idle_lanes` of each row hold nothing.
    """

    shape: VectorShape
    lane: Dim
    row: Dim | None
    idle_lanes: int = 0

    def span(self, dim: Dim) -> int:
        """How many positions of a dimension one vector covers."""
        if dim == self.lane:
            return (self.shape.lanes - self.idle_lanes) * (self.shape.rows if self.row is None else 1)
        return self.shape.rows if dim == self.row else 1

    def size(self, dim: Dim, loop: Loop) -> int:
        """A tile's extent, padded to whole vectors, since the last of them would otherwise reach into what follows.

        Along the lanes, one that moves needs no padding: it is whole vectors, or lies within one row.
        """
        return loop.tile if loop.moves and dim != self.row else round_up(loop.tile, self.span(dim))

    @cached_property
    def dims(self) -> tuple[Dim, ...]:
        return (self.lane,) if self.row is None else (self.lane, self.row)

    def described(self, dims: Sequence[Dim]) -> dict[str, int]:
        """As entries of a mapping. Axes count from 1, and a row axis of 0 is none."""
        row = 0 if self.row is None else dims.index(self.row) + 1
        return {"LANE_AXIS": dims.index(self.lane) + 1, "ROW_AXIS": row, "VECTOR_WIDTH": self.shape.width}


@frozen(eq=False)
class Geometry:
    """A vector layout, and a loop for each dimension. A step visits a whole tile, or these extents of a `block`."""

    layout: VectorLayout
    loops: Mapping[Dim, Loop]
    block: Mapping[Dim, int] = field(factory=dict)

    def size(self, dim: Dim) -> int:
        return self.layout.size(dim, self.loops[dim])

    @cached_property
    def counts(self) -> Mapping[Dim, int]:
        """How many vectors a step visits along each dimension."""
        return {dim: ceil_div(self.block.get(dim) or self.size(dim), self.layout.span(dim)) for dim in self.loops}

    def vectors(self, dims: Iterable[Dim]) -> int:
        return math.prod(map(self.counts.__getitem__, dims))

    def is_ragged(self, dim: Dim) -> bool:
        """Whether some vector has elements that are no positions of the dimension."""
        loop, layout = self.loops[dim], self.layout
        return bool(
            loop.dynamic
            or loop.extent % loop.tile
            or loop.tile % layout.span(dim)
            or (dim == layout.lane and layout.idle_lanes)
        )

    def whole_vectors(self, dim: Dim) -> int:
        """How many of the first vectors along a dimension have only positions of it, in every tile."""
        loop, layout = self.loops[dim], self.layout
        if (
            loop.dynamic
            or self.block.get(dim, self.size(dim)) < self.size(dim)
            or (dim == layout.lane and layout.idle_lanes)
        ):
            return 0
        return (loop.extent % loop.tile or loop.tile) // layout.span(dim)

    def ordered(self, dims: frozenset[Dim]) -> Sequence[Dim]:
        return [dim for dim in self.loops if dim in dims]

    def tile(
        self, name: str, dims: frozenset[Dim], strides: Mapping[Dim, int], offset: int, box: Box, stored: bool = False
    ) -> Tile:
        """The tile of a value that varies with `dims`.

        Along a dimension of the vector that it does not vary with, it is one vector long: a load repeats the value
        there, and a store writes the first of the repeats.
        """
        padded = (dim for dim in dims if self.loops[dim].moves and self.size(dim) > self.loops[dim].tile)
        assert not (stored and any(padded)), "its padding would be stored over the next tile"
        walks = tuple(
            (dim, loop, strides.get(dim, 0), box.get(dim))
            if dim in dims
            else (dim, None, 0, (0, 1) if stored else None)
            for dim, loop in self.loops.items()
            if dim in dims or dim in self.layout.dims
        )
        return _tile(name, self.layout, walks, offset)

    def sharing(self, tile: Tile, dims: frozenset[Dim], name: str) -> Tile:
        """A tile with the strides of another, and only the slots that a value over `dims` reaches."""
        last = 0
        for dim in self.ordered(dims):
            span = self.layout.span(dim)
            positions = (ceil_div(self.size(dim), span) - 1) * span
            last += (
                positions * tile.slot_strides[axis_name(dim)] // (tile.active_lanes if dim == self.layout.lane else 1)
            )
        return evolve(tile, name=name, slots=last + self.layout.shape.rows)


@lru_cache(maxsize=4096)
def _tile(
    name: str, layout: VectorLayout, walks: Sequence[tuple[Dim, Loop | None, int, tuple[int, int] | None]], offset: int
) -> Tile:
    """The mappings of a search have most of their tiles in common, and so share those tiles' costs too."""
    axes = {
        axis_name(dim): Axis(layout.size(dim, loop), stride, loop, valid=valid)
        if loop
        else Axis(layout.span(dim), 0, valid=valid)
        for dim, loop, stride, valid in walks
    }
    inner = [axis_name(dim) for dim in layout.dims]
    order = [axis for axis in axes if axis not in inner] + inner
    return build_tile(name, layout.shape.lanes, axes, order, inner[0], dram_offset=offset, idle_lanes=layout.idle_lanes)
