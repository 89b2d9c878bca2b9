"""A nest of tile loops, run as one double-buffered loop."""

import math
from collections.abc import Hashable, Sequence
from functools import partial

from attrs import define, evolve, field, frozen

from togsim_codegen.cost import Cost, latency_cycles, shared_by
from togsim_codegen.emission import Action, Emission, ScratchpadBuffer
from togsim_codegen.moves import Move
from togsim_graph_ir import Dim
from togsim_ir import Loop, Tile
from togsim_ir.axis import ceil_div
from togsim_ir.control import branch, repeat_between
from togsim_ir.scalars import Condition, Scalar
from togsim_ir.transfer import Direction
from togsim_target import CompilerTarget, DType


def total_cost(actions: Sequence[Action], target: CompilerTarget) -> Cost:
    return sum((action.cost(target) for action in actions), Cost())


def _burst_stalls(bursts: Sequence[tuple[float, int]], total: Cost, trips: int) -> float:
    """A tile that moves only now and then has just one trip to hide behind. Each burst is its cycles and its count."""
    slack = (total.core - total.dma + sum(dma * times for dma, times in bursts)) / trips
    return sum(max(0, dma - slack) * (times - 1) for dma, times in bursts)


def emit_all(actions: Sequence[Action], here: Emission) -> None:
    for action in actions:
        action.emit(here)


@frozen(eq=False)
class OnTrip:
    """Actions for only the first, or only the last, trip of some inner loops. A core's own first trip is a first."""

    loops: Sequence[Loop]
    last: bool
    actions: Sequence[Action]

    @property
    def share(self) -> float:
        """Of all trips, on which it is due."""
        return 1 / math.prod(loop.trips for loop in self.loops)

    def cost(self, target: CompilerTarget) -> Cost:
        return total_cost(self.actions, target) * self.share

    def is_due(self, here: Emission) -> Condition:
        # Positions only grow, so their sum tells both ends.
        end = sum(((here.shapes.trips(loop) - 1) * loop.tile for loop in self.loops if self.last), Scalar(0))
        reached = sum((here.at[loop] for loop in self.loops), Scalar(0))
        if not self.last and here.trips_done is not None:
            reached = reached.at_most(here.trips_done)
        return reached.equals(end)

    def emit(self, here: Emission) -> None:
        branch(self.is_due(here), partial(emit_all, self.actions, here))


@frozen
class Schedule:
    """How many copies a moving tile has, and the most cores that share the work."""

    buffers: int = 2
    cores: int = 1


@define(eq=False)
class Pipeline:
    """Runs `body` for every tile. Meanwhile the next tile's `prefetched` loads fill their buffers' other copy.

    A tile that the inner loops do not move is loaded only when it does move. The trips of the first `independent` loops
    do not need each other, and each core takes a run of them.
    """

    loops: Sequence[Loop]
    schedule: Schedule
    independent: int = 0
    prefetched: list[Move] = field(factory=list)
    body: list[Action] = field(factory=list)
    _periods: dict[ScratchpadBuffer, int] = field(factory=dict)

    @property
    def trips(self) -> int:
        return math.prod(loop.trips for loop in self.loops)

    @property
    def _items(self) -> int:
        return math.prod(loop.trips for loop in self.loops[: self.independent])

    @property
    def cores(self) -> int:
        """The fewest that finish as soon as all would."""
        if any(loop.dynamic for loop in self.loops[: self.independent]):
            return self.schedule.cores
        return ceil_div(self._items, ceil_div(self._items, self.schedule.cores))

    def allocate(
        self,
        tile: Tile,
        dtype: DType,
        dims: frozenset[Dim],
        loaded: bool,
        stacked: int = 1,
        num_subtiles: int = 1,
        fully_resident: bool = False,
    ) -> ScratchpadBuffer:
        """A buffer for a tile that goes to or from DRAM, with a second copy if one could be in transit while in use."""
        period, own = 1, tile.loops
        for loop in reversed(self.loops):
            if loop in own and loop.trips > 1:
                break
            period *= loop.trips
        moving = [loop for loop in self.loops if loop.moves]
        # A result that takes several trips has left before the next is written.
        doubled = not own.isdisjoint(moving if loaded else moving[-1:])
        spad = ScratchpadBuffer(
            tile, dtype, dims, self.schedule.buffers if doubled else 1, stacked, num_subtiles, loaded, fully_resident
        )
        self._periods[spad] = period
        return spad

    def cost(self, target: CompilerTarget) -> Cost:
        target = shared_by(self.cores, target)
        trips = ceil_div(self._items, self.cores) * (self.trips // self._items)
        loads = [(move, move.cost(target)) for move in self.prefetched]
        loading = sum((cost * ceil_div(trips, self._periods[move.spad]) for move, cost in loads), Cost())
        total = total_cost(self.body, target) * trips + loading
        if self.schedule.buffers == 1:
            return Cost(total.core + total.dma + (trips + 1) * latency_cycles(target), total.dma)
        actions = [
            inner for action in self.body for inner in (action.actions if isinstance(action, OnTrip) else [action])
        ]
        stores = [action for action in actions if isinstance(action, Move) and action.direction is Direction.STORE]
        # Nothing overlaps the first loads, one trip's work, or the last stores.
        trip, first = total.core / trips, sum(cost.dma for _, cost in loads)
        # Work on sub-tiles starts with the first piece, and cannot end before the last.
        ends = (
            max(sum(cost.dma / move.spad.num_subtiles for move, cost in loads), first - trip)
            + total_cost(stores, target).dma
        )
        transfers = [(cost.dma, ceil_div(trips, self._periods[move.spad])) for move, cost in loads]
        late = _burst_stalls([(dma, times) for dma, times in transfers if dma and times < trips], total, trips)
        busy = max(total.core + late, total.dma - ends + (trip if ends < total.dma else 0))
        stalls = 0 if trips == 1 else max(0, latency_cycles(target) - busy / trips) * trips
        return Cost(ends + busy + stalls + 2 * latency_cycles(target), total.dma)

    def _number(self, here: Emission, value: int, *role: Hashable) -> Scalar:
        return here.shapes(value, self, *role) if any(loop.dynamic for loop in self.loops) else Scalar(value)

    def _period(self, here: Emission, spad: ScratchpadBuffer) -> Scalar:
        return self._number(here, self._periods[spad], "period", spad)

    def _on_trip(self, here: Emission, trip: Scalar) -> Emission:
        digits = trip.digits([here.shapes.trips(loop) for loop in self.loops])
        at = {loop: digit * loop.tile for loop, digit in zip(self.loops, digits, strict=True)}
        doubled = [spad for spad in self._periods if spad.num_buffers > 1]
        return here.moved(at, {spad: trip // self._period(here, spad) % 2 * spad.num_subtiles for spad in doubled})

    def _load_moved(self, here: Emission, trip: Scalar) -> None:
        ahead = self._on_trip(here, trip)
        for move in self.prefetched:
            if not move.spad.layout.loops.isdisjoint(self.loops):
                branch((trip % self._period(here, move.spad)).equals(0), partial(move.emit, ahead))

    def emit(self, here: Emission) -> None:
        if self.cores == 1:
            self._emit_between(here, Scalar(0), self._number(here, self.trips, "trips"))
            return
        items, each = self._number(here, self._items, "items"), self._number(here, self.trips // self._items, "each")
        first, end = ((here.core + ahead) * items // self.cores * each for ahead in (0, 1))
        # With dynamic shapes, there may be fewer items than cores.
        branch(first < end, partial(self._emit_between, here, first, end))

    def _emit_between(self, here: Emission, first: Scalar, end: Scalar) -> None:
        emit_all(self.prefetched, self._on_trip(here, first))
        with repeat_between(first, end) as trip:
            following = trip + 1
            prefetch = partial(branch, following < end, partial(self._load_moved, here, following))
            if self.schedule.buffers > 1:
                prefetch()
            now = self._on_trip(here, trip)
            emit_all(self.body, evolve(now, trips_done=trip - first) if self.cores > 1 else now)
            if self.schedule.buffers == 1:
                prefetch()
