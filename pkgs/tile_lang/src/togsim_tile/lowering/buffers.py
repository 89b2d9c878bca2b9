"""Scratchpad buffers, and where each stands at one point of the kernel."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

from attrs import evolve, field, frozen
from mlir import ir

from togsim_ir import Loop
from togsim_ir.axis import Position
from togsim_ir.lanes import VectorShape
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.transfer import Tag
from togsim_target import DType, Target
from togsim_tile.graph import Checked, Parameter
from togsim_tile.lowering.layout import Grid, Layout
from togsim_tile.shapes import Shape, long_axes, position_at


@frozen(eq=False)
class Buffer:
    """Holds one value. If it `alternates`, it has two copies, and each trip of that nest of loops takes the other.

    A tile of offsets has the strides of the data that it `addresses`.
    """

    shape: Shape
    layout: Layout
    dtype: DType
    source: str
    alternates: tuple[Loop, ...] = ()
    is_loaded: bool = False
    addresses: Buffer | None = None

    @property
    def copies(self) -> int:
        return 2 if self.alternates else 1

    def grid(self, vector: VectorShape) -> Grid:
        return self.addresses.grid(vector) if self.addresses else Grid(self.shape, self.layout, vector)

    def elements(self, vector: VectorShape) -> int:
        grid = self.grid(vector)
        last = sum((grid.count(axis) - 1) * grid.pitch(axis) for axis in long_axes(self.shape))
        return last + vector.rows * vector.lanes


@frozen
class Seen:
    """A buffer as its user sees it: the buffer's axis i is the user's `axes[i]`, or is None if it has length 1."""

    buffer: Buffer
    axes: tuple[int | None, ...]

    def pitch(self, axis: int, vector: VectorShape) -> int:
        """The elements from one vector to the next along one of the user's axes."""
        return self.buffer.grid(vector).pitch(self.axes.index(axis)) if axis in self.axes else 0


@frozen(eq=False)
class Share:
    """A core's part of the trips of a nest of loops, numbered through the whole nest."""

    loops: tuple[Loop, ...]
    first: Scalar
    end: Scalar


@frozen(eq=False)
class Here:
    """All that an action needs to write its IR. `checks` gathers the index checks, in the order of their sites."""

    target: Target
    vector: VectorShape
    drams: Mapping[Parameter, ir.Value]
    storage: Mapping[Buffer, tuple[ir.Value, ir.Value]]
    checks: list[Checked] = field(factory=list)
    trips: Mapping[Loop, Scalar] = field(factory=dict)
    share: Share | None = None

    def own_trips(self, loops: tuple[Loop, ...]) -> tuple[Scalar, Scalar]:
        """The first trip of this nest that the core makes, and the one after its last."""
        share = self.share
        if share is None or loops[: len(share.loops)] != share.loops:
            return Scalar(0), Scalar(math.prod(loop.trips for loop in loops))
        each = math.prod(loop.trips for loop in loops[len(share.loops) :])
        return share.first * each, share.end * each

    def on(self, trips: Mapping[Loop, Scalar]) -> Here:
        return evolve(self, trips={**self.trips, **trips})

    def position(self, position: Position) -> Scalar:
        return Scalar.of(position_at(position, self.trips, Scalar(0)))

    def trips_so_far(self, loops: Sequence[Loop]) -> Scalar:
        count = Scalar(0)
        for loop in loops:
            count = count * loop.trips + self.trips[loop]
        return count

    def place(self, buffer: Buffer) -> Place:
        return Place(self.storage[buffer][0], self.trips_so_far(buffer.alternates) % buffer.copies)

    def tag(self, buffer: Buffer, copy: Scalar | None = None) -> Tag:
        return Tag(self.storage[buffer][1], copy or self.place(buffer).part)


class Action(Protocol):
    """A piece of a kernel's schedule."""

    @property
    def source(self) -> str: ...

    @property
    def buffers(self) -> Sequence[Buffer]:
        """All that it reads or writes."""

    def emit(self, here: Here) -> None: ...


@frozen(eq=False)
class Looped:
    loop: Loop
    body: Sequence[Action | Looped]
