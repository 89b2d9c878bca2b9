"""A nest of tile loops, run as one double-buffered loop."""

import math
from collections.abc import Sequence
from functools import partial

from attrs import define, field, frozen

from togsim_frontend.codegen.cost import Cost, latency_cycles
from togsim_frontend.codegen.emission import Action, Emission, Staged
from togsim_frontend.codegen.moves import Move
from togsim_frontend.loops.expr import Dim
from togsim_ir import DType, Loop, Tile
from togsim_ir.control import branch, repeat
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Direction
from togsim_target import Target


def total_cost(actions: Sequence[Action], target: Target) -> Cost:
    return sum((action.cost(target) for action in actions), Cost())


def emit_all(actions: Sequence[Action], here: Emission) -> None:
    for action in actions:
        action.emit(here)


@frozen(eq=False)
class OnTrip:
    """Actions for only the first, or only the last, trip of some inner loops."""

    loops: Sequence[Loop]
    last: bool
    actions: Sequence[Action]

    def cost(self, target: Target) -> Cost:
        return total_cost(self.actions, target) * (1 / math.prod(loop.trips for loop in self.loops))

    def emit(self, here: Emission) -> None:
        # Positions only grow, so their sum tells both ends.
        end = sum((loop.trips - 1) * loop.tile for loop in self.loops) if self.last else 0
        reached = sum((here.at[loop] for loop in self.loops), Scalar(0)).equals(end)
        branch(reached, partial(emit_all, self.actions, here))


@define(eq=False)
class Pipeline:
    """Runs `body` for every tile. Meanwhile the next tile's `prefetched` loads fill their buffers' other copy.

    A tile that the inner loops do not move is loaded only when it does move.
    """

    loops: Sequence[Loop]
    prefetched: list[Move] = field(factory=list)
    body: list[Action] = field(factory=list)
    _periods: dict[Staged, int] = field(factory=dict)

    @property
    def trips(self) -> int:
        return math.prod(loop.trips for loop in self.loops)

    def stage(
        self, tile: Tile, dtype: DType, dims: frozenset[Dim], loaded: bool, stacked: int = 1, pieces: int = 1
    ) -> Staged:
        """A buffer for a tile that goes to or from DRAM, with a second copy if the tile ever moves."""
        period, moving = 1, tile.loops
        for loop in reversed(self.loops):
            if loop in moving:
                break
            period *= loop.trips
        staged = Staged(tile, dtype, dims, 2 if period < self.trips else 1, stacked, pieces, loaded)
        self._periods[staged] = period
        return staged

    def cost(self, target: Target) -> Cost:
        loads = [(move, move.cost(target)) for move in self.prefetched]
        total = total_cost(self.body, target) * self.trips
        for move, cost in loads:
            total += cost * (self.trips // self._periods[move.staged])
        actions = [
            inner for action in self.body for inner in (action.actions if isinstance(action, OnTrip) else [action])
        ]
        stores = [action for action in actions if isinstance(action, Move) and action.direction is Direction.STORE]
        # Nothing overlaps the first loads, one trip's work, or the last stores.
        ends = sum(cost.dma / move.staged.pieces for move, cost in loads) + total_cost(stores, target).dma
        trip = total.core / self.trips
        busy = max(total.core, total.dma - ends + (trip if ends < total.dma else 0))
        stalls = 0 if self.trips == 1 else max(0, latency_cycles(target) - busy / self.trips) * self.trips
        return Cost(ends + busy + stalls + 2 * latency_cycles(target), total.dma)

    def _on_trip(self, here: Emission, trip: Scalar) -> Emission:
        digits = trip.digits([loop.trips for loop in self.loops])
        at = {loop: digit * loop.tile for loop, digit in zip(self.loops, digits, strict=True)}
        turns = {period: trip // period % 2 for period in sorted(set(self._periods.values())) if period < self.trips}
        parts = {staged: turns[period] * staged.pieces for staged, period in self._periods.items() if period in turns}
        return here.moved(at, parts)

    def _prefetch(self, here: Emission, trip: Scalar) -> None:
        ahead = self._on_trip(here, trip)
        for move in self.prefetched:
            if trip.known == 0 or move.staged.copies > 1:
                branch((trip % self._periods[move.staged]).equals(0), partial(move.emit, ahead))

    def emit(self, here: Emission) -> None:
        self._prefetch(here, Scalar(0))
        with repeat(self.trips) as trip:
            following = trip + 1
            branch(following < self.trips, partial(self._prefetch, here, following))
            emit_all(self.body, self._on_trip(here, trip))
