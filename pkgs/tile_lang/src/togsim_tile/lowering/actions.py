"""A kernel's schedule, before the shape of its vectors is chosen."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from attrs import evolve, field, frozen

from togsim_cost_model.cost import Cost
from togsim_graph_ir import Expr
from togsim_ir import Loop
from togsim_ir.axis import Position
from togsim_ir.builder import source_location
from togsim_loops import emission
from togsim_target import CompilerTarget
from togsim_tile.lowering.buffers import Buffer, Placement
from togsim_tile.lowering.moves import Move


class Action(Protocol):
    @property
    def source(self) -> str: ...

    @property
    def buffers(self) -> Sequence[Buffer]:
        """All that it reads or writes."""

    def lowered(self, placement: Placement) -> emission.Action: ...


@frozen(eq=False)
class Looped:
    """`prefetched` has the loads that this loop is the innermost to move."""

    loop: Loop
    body: Sequence[Action | Looped]
    prefetched: Sequence[Move]

    @property
    def inner(self) -> list[Looped]:
        return [item for item in self.body if isinstance(item, Looped)]

    def nested(self) -> Iterator[Looped]:
        """This loop and all within it."""
        yield self
        for inner in self.inner:
            yield from inner.nested()


def actions_of(body: Sequence[Action | Looped]) -> Iterator[Action]:
    for item in body:
        yield from actions_of(item.body) if isinstance(item, Looped) else [item]


@frozen(eq=False)
class Located:
    """An action under the user's line. Its own loops `start` at these positions of the kernel's."""

    action: emission.Action
    source: str
    starts: Mapping[Loop, Position] = field(factory=dict)
    sources: Mapping[Expr, str] = field(factory=dict)

    def cost(self, target: CompilerTarget) -> Cost:
        return self.action.cost(target)

    def emit(self, here: emission.Emission) -> None:
        with source_location(self.source):
            at = {loop: here.position(start) for loop, start in self.starts.items()}
            self.action.emit(evolve(here.moved(at, {}), sources=self.sources))
