"""Scratchpad buffers, and what is known about them at one point of a kernel."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Protocol

from attrs import evolve, field, frozen
from mlir import ir

from togsim_cost_model.cost import Cost
from togsim_graph_ir import Check, Dim, Expr
from togsim_ir import Loop, Tile
from togsim_ir.axis import Position
from togsim_ir.builder import buffer_bytes
from togsim_ir.scalars import Condition, Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.transfer import Tag
from togsim_loops.shape_arguments import ShapeArguments
from togsim_target import CompilerTarget, DType


@frozen(eq=False)
class ScratchpadBuffer:
    """Room for a tile that is laid out as `layout`; with double buffering, `num_buffers` is 2.

    Each of those buffers holds `stacked` such tiles one after another, and is cut into `num_subtiles` parts that land
    separately. One that is `fully_resident` has the whole of a tensor. A view names the axes of the `viewed` buffer
    anew, from its element `start`.
    """

    layout: Tile
    dtype: DType
    dims: frozenset[Dim] = frozenset()
    num_buffers: int = 1
    stacked: int = 1
    num_subtiles: int = 1
    loaded: bool = False
    fully_resident: bool = False
    viewed: ScratchpadBuffer | None = None
    start: int = 0

    @property
    def part_elements(self) -> int:
        return self.layout.elements * self.stacked // self.num_subtiles

    @property
    def size_bytes(self) -> int:
        return buffer_bytes(self.num_buffers * self.stacked * self.layout.elements, self.dtype, self.layout.lanes)


@frozen(eq=False)
class Neighbours:
    """How a trip relates to a core's others. Each part emits its scalar code only when it is called."""

    is_first: Callable[[], Condition]
    has_following: Callable[[], Condition]
    following: Callable[[], Emission]


@frozen(eq=False)
class Emission:
    """Where the loops stand, and which copy of each buffer is in use there.

    Where cores share the work, `core` is this one's number, and `trips_done` counts its own trips so far.
    `trips_left` counts those after this one. Where a step
    works on a block of its tile, `origin` is the block's first position in that.
    """

    drams: Mapping[str, ir.Value]
    buffers: Mapping[ScratchpadBuffer, ir.Value]
    tags: Mapping[ScratchpadBuffer, ir.Value]
    checks: list[Check]
    shapes: ShapeArguments
    core: Scalar
    trips_done: Scalar | None = None
    trips_left: Scalar | None = None
    neighbours: Neighbours | None = None
    at: Mapping[Loop, Scalar] = field(factory=dict)
    first_part: Mapping[ScratchpadBuffer, Scalar] = field(factory=dict)
    origin: Mapping[Dim, Scalar] = field(factory=dict)
    # For a loop that does not simply visit all of its tiles in order: the trips that it has made, and will make in all.
    made: Mapping[Loop, Scalar] = field(factory=dict)
    visited: Mapping[Loop, Scalar] = field(factory=dict)
    # The user's line of each expression, where the user wrote the kernel.
    sources: Mapping[Expr, str] = field(factory=dict)

    def position(self, position: Position) -> Scalar:
        return sum((self.at[loop] * factor for loop, factor in position.terms), Scalar(position.constant))

    def trips(self, loop: Loop) -> Scalar:
        return self.visited.get(loop) or self.shapes.trips(loop)

    def moved(self, at: Mapping[Loop, Scalar], first_part: Mapping[ScratchpadBuffer, Scalar]) -> Emission:
        return evolve(self, at={**self.at, **at}, first_part={**self.first_part, **first_part})

    def place(self, spad: ScratchpadBuffer) -> Place:
        whole = spad.viewed or spad
        return Place(self.buffers[whole], self.first_part.get(whole, Scalar(0)), Scalar(spad.start))

    def tag(self, spad: ScratchpadBuffer) -> Tag:
        return Tag(self.tags[spad.viewed or spad], self.place(spad).part)


class Action(Protocol):
    """A piece of a kernel's schedule."""

    def cost(self, target: CompilerTarget) -> Cost:
        """A quick estimate, for choosing among tilings. Reported cycles never come from it."""

    def emit(self, here: Emission) -> None:
        """Writes its IR."""
