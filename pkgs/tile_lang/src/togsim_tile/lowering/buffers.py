"""The values that a kernel keeps in the scratchpad, and the room that each takes with vectors of one shape."""

from __future__ import annotations

from attrs import define, evolve, field, frozen

from togsim_ir import Tile
from togsim_loops.emission import ScratchpadBuffer
from togsim_loops.geometry import axis_name
from togsim_target import CompilerTarget, DType
from togsim_tile.lowering.layout import Layout, Vectors, dims_of, long_dims
from togsim_tile.shapes import Shape, size_of


@frozen(eq=False)
class Buffer:
    """Holds one value. A tile of offsets has the strides of the data that it `addresses`."""

    shape: Shape
    layout: Layout
    dtype: DType
    source: str
    is_loaded: bool = False
    addresses: Buffer | None = None


@frozen
class Seen:
    """A buffer as its user sees it: the buffer's axis i is the user's `axes[i]`, or is None if it has length 1."""

    buffer: Buffer
    axes: tuple[int | None, ...]


@define(eq=False)
class Placement:
    """Gives each buffer its room. One that a pipeline doubles is entered in `spads` before its first use."""

    vectors: Vectors
    target: CompilerTarget
    spads: dict[Buffer, ScratchpadBuffer] = field(factory=dict)

    def tile(self, buffer: Buffer) -> Tile:
        """Padded to whole vectors, with rows innermost as the arrays want them."""
        laid = buffer.addresses or buffer
        geometry = self.vectors.geometry(tuple(map(size_of, laid.shape)), laid.layout)
        tile = geometry.tile("tile", frozenset(dims_of(laid.shape)), {}, 0, {})
        return geometry.sharing(tile, long_dims(buffer.shape), "offsets") if buffer.addresses else tile

    def spad(self, buffer: Buffer) -> ScratchpadBuffer:
        if buffer not in self.spads:
            dims = long_dims(buffer.shape)
            self.spads[buffer] = ScratchpadBuffer(self.tile(buffer), buffer.dtype, dims, loaded=buffer.is_loaded)
        return self.spads[buffer]

    def view(self, seen: Seen, shape: Shape) -> ScratchpadBuffer:
        """The buffer, with the dimensions of a user of this shape."""
        spad, users = self.spad(seen.buffer), dims_of(shape)
        pairs = zip(dims_of(seen.buffer.shape), seen.axes, strict=True)
        renamed = {users[axis]: own for own, axis in pairs if axis is not None}
        strides = {axis_name(dim): spad.layout.slot_strides[axis_name(own)] for dim, own in renamed.items()}
        return evolve(spad, layout=evolve(spad.layout, slot_strides=strides), dims=frozenset(renamed), viewed=spad)
