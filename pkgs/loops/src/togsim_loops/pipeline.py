"""A nest of tile loops, run as one double-buffered loop."""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from typing import Protocol

from attrs import define, evolve, field, frozen

from togsim_cost_model.cost import Cost, latency_cycles, shared_by
from togsim_cost_model.dram_rate import Streams
from togsim_graph_ir import Dim
from togsim_ir import Loop, Tile
from togsim_ir.axis import ceil_div
from togsim_ir.control import branch, fold_between, repeat_between
from togsim_ir.scalars import Condition, Scalar
from togsim_ir.transfer import Direction
from togsim_loops.block_stores import BlockStores
from togsim_loops.emission import Action, Emission, Neighbours, ScratchpadBuffer
from togsim_loops.moves import Move
from togsim_target import CompilerTarget, DType

# The scalar code that works out where a trip stands.
_TRIP_CYCLES = 16


def total_cost(actions: Sequence[Action], target: CompilerTarget) -> Cost:
    return Cost.total([action.cost(target) for action in actions])


def _burst_stalls(bursts: Sequence[tuple[float, float]], total: Cost, trips: float) -> float:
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
    # The share of those loops' trips that a limit leaves.
    visited: float = 1

    @cached_property
    def share(self) -> float:
        """Of all trips, on which it is due."""
        return 1 / (self.visited * math.prod(loop.trips for loop in self.loops))

    def cost(self, target: CompilerTarget) -> Cost:
        return total_cost(self.actions, target) * self.share

    def is_due(self, here: Emission) -> Condition:
        # Positions only grow, so their sum tells both ends.
        end = sum(((here.trips(loop) - 1) * loop.tile for loop in self.loops if self.last), Scalar(0))
        reached = sum(
            (here.made[loop] * loop.tile if loop in here.made else here.at[loop] for loop in self.loops), Scalar(0)
        )
        if not self.last and here.trips_done is not None:
            reached = reached.at_most(here.trips_done)
        return reached.equals(end)

    def emit(self, here: Emission) -> None:
        branch(self.is_due(here), partial(emit_all, self.actions, here))


class Limit(Protocol):
    """The tiles of one loop that have any work. They follow each other, and depend only on the loops around it."""

    @property
    def loop(self) -> Loop: ...

    @property
    def share(self) -> float:
        """Of all its tiles, on average."""

    def tiles(self, here: Emission) -> tuple[Scalar, Scalar]:
        """The number of the first, and one past the last. There is at least one."""


@frozen
class Schedule:
    """How many copies a moving tile has, and the most cores that share the work."""

    buffers: int = 2
    cores: int = 1


@define(eq=False)
class Pipeline:
    """Runs `body` for every tile. Meanwhile the next tile's `prefetched` loads fill their buffers' other copy.

    A tile that the inner loops do not move is loaded only when it does move. The trips of the first `independent` loops
    do not need each other, and each core takes a run of them. A `limit` is on the loop after those. If it
    `staggers`, that loop may go in any order. The `prologue` comes before all else, and `before_loads` works out
    the offsets of the loads that gather.
    """

    loops: Sequence[Loop]
    schedule: Schedule
    independent: int = 0
    prefetched: list[Move] = field(factory=list)
    body: list[Action] = field(factory=list)
    limit: Limit | None = None
    staggers: bool = False
    prologue: list[Action] = field(factory=list)
    before_loads: list[Action] = field(factory=list)
    _periods: dict[ScratchpadBuffer, int] = field(factory=dict)

    @cached_property
    def trips(self) -> int:
        return math.prod(loop.trips for loop in self.loops)

    @property
    def moves(self) -> bool:
        """Whether it can have several trips."""
        return bool(self._moving)

    @cached_property
    def is_dynamic(self) -> bool:
        return any(loop.dynamic for loop in self.loops)

    @cached_property
    def _moving(self) -> Sequence[Loop]:
        return [loop for loop in self.loops if loop.moves]

    @cached_property
    def _items(self) -> int:
        return math.prod(loop.trips for loop in self.loops[: self.independent])

    @cached_property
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
        # A result that takes several trips has left before the next is written.
        doubled = not own.isdisjoint(self._moving if loaded else self._moving[-1:])
        spad = ScratchpadBuffer(
            tile, dtype, dims, self.schedule.buffers if doubled else 1, stacked, num_subtiles, loaded, fully_resident
        )
        self._periods[spad] = period
        return spad

    @cached_property
    def _own_trips(self) -> float:
        """Those of the busiest core."""
        each = self.trips // self._items
        return ceil_div(self._items, self.cores) * (each * self.limit.share if self.limit else each)

    def _times(self, move: Move) -> float:
        """How often the busiest core makes a prefetched load."""
        period: float = self._periods[move.spad]
        if self.limit and period >= self.trips // self._items:
            period *= self.limit.share
        times = math.ceil(self._own_trips / period - 1e-9)
        return times * move.lookup.fresh_share if move.lookup and self._is_looked_up(move.spad) else times

    def _is_looked_up(self, spad: ScratchpadBuffer) -> bool:
        """Whether the tile stays where it is for as long as its lookup gives the same."""
        has_lookup = any(move.lookup for move in self.prefetched if move.spad is spad)
        return (
            has_lookup
            and self.limit is not None
            and self._periods[spad] * self.limit.loop.trips == self.trips // self._items
        )

    def loads(self, target: CompilerTarget) -> list[tuple[Move, Cost, float]]:
        """Each prefetched load, its cost, and how often a core makes it."""
        cores, second = self.cores, Scalar(self._items // self.cores * (self.trips // self._items))
        digits = second.digits([loop.trips for loop in self.loops]) if cores > 1 else ()
        at = {loop: (digit.known or 0) * loop.tile for loop, digit in zip(self.loops, digits, strict=False)}
        at |= {loop: loop.tile for loop in [self._staggered] if loop}
        return [
            (
                move,
                move.cost(shared_by(cores, target), Streams(cores, move.bytes_between(at)) if at else None),
                self._times(move),
            )
            for move in self.prefetched
        ]

    def work(self, target: CompilerTarget) -> Cost:
        """How long each unit is busy."""
        body = total_cost(self.body, shared_by(self.cores, target)) * self._own_trips
        return sum((cost * times for _, cost, times in self.loads(target)), body)

    def cost(self, target: CompilerTarget) -> Cost:
        trips, loads = self._own_trips, self.loads(target)
        target = shared_by(self.cores, target)
        body = (total_cost(self.body, target) + Cost(_TRIP_CYCLES)) * trips
        total = Cost.total([body, *(cost * times for _, cost, times in loads)])
        latency = latency_cycles(target, all(move.buffer.on_chip for move in self.prefetched))
        if self.before_loads:
            # Its own loads land behind the trip's, and DRAM then idles until the offsets are there.
            idle = total_cost(self.before_loads, target).core + latency
            total += Cost(idle, idle, idle) * trips
        if self.schedule.buffers == 1:
            return evolve(total, core=total.core + total.dma + (trips + 1) * latency)
        actions = [
            inner for action in self.body for inner in (action.actions if isinstance(action, OnTrip) else [action])
        ]
        stores = [action for action in actions if isinstance(action, Move) and action.direction is Direction.STORE]
        leaving = total_cost(stores, target).dma + sum(
            each.last_cycles(target) for each in actions if isinstance(each, BlockStores)
        )
        # Nothing overlaps the first loads, one trip's work, or the last stores.
        trip, first = total.core / trips, Cost.total(cost for _, cost, _ in loads).dma
        # Work on sub-tiles starts with the first piece, and cannot end before the last.
        pieces = Cost.total(cost * (1 / move.spad.num_subtiles) for move, cost, _ in loads).dma
        if sum(bool(move.sub_tile) for move in self.prefetched) > 1:
            # The first columns need all of the inputs.
            *others, (move, cost, _) = loads
            share = 1 / move.spad.num_subtiles
            pieces = max(pieces, sum((each for _, each, _ in others), cost * share).dma - trip * share)
        ends = max(pieces, first - trip) + leaving
        bursts = [(cost.dma, times) for _, cost, times in loads if times < trips]
        # The next loads queue behind a result that leaves only every few trips.
        bursts += [
            (each.cost(target).dma / each.share, max(1, trips * each.share))
            for each in self.body
            if isinstance(each, OnTrip) and each.last and each.share < 1
        ]
        late = _burst_stalls(bursts, total, trips)
        # When DRAM sets the pace, the last load is followed by the work that needs it. An earlier store hides some.
        finishing = [each for each in self.body if isinstance(each, OnTrip) and each.last and each.share < 1]
        rarely = total_cost(finishing, target).core
        tail = (trip - rarely) / max((move.spad.num_subtiles for move in self.prefetched), default=1)
        tail = min(trip - rarely, tail + target.sa_rows + target.sa_cols) + sum(
            each.cost(target).core / each.share for each in finishing
        )
        tail = max(0, tail - leaving * (trips > 1 and not finishing))
        busy = max(total.core + late, total.dma - ends + (tail if ends < total.dma else 0))
        stalls = 0 if trips == 1 else max(0, latency - busy / trips) * trips
        stores += (move for each in actions if isinstance(each, BlockStores) for move in each.moves)
        last = latency_cycles(target, all(move.buffer.on_chip for move in stores))
        return evolve(total, core=total_cost(self.prologue, target).core + ends + busy + stalls + latency + last)

    def _number(self, here: Emission, value: int, *role: Hashable) -> Scalar:
        return here.shapes(value, self, *role) if self.is_dynamic else Scalar(value)

    def _period(self, here: Emission, spad: ScratchpadBuffer) -> Scalar:
        return self._number(here, self._periods[spad], "period", spad)

    @property
    def _staggered(self) -> Loop | None:
        """Cores that went along it in step would tend to meet in DRAM's banks, so each starts at another tile."""
        loop = next(iter(self.loops[self.independent :]), None)
        return (
            loop
            if self.staggers and loop and loop.trips > 1 and self.cores > 1 and not (self.limit or loop.dynamic)
            else None
        )

    def _on_trip(self, here: Emission, trip: Scalar) -> Emission:
        digits = trip.digits([here.shapes.trips(loop) for loop in self.loops])
        at = {loop: digit * loop.tile for loop, digit in zip(self.loops, digits, strict=True)}
        if loop := self._staggered:
            made = digits[self.independent]
            here, at[loop] = evolve(here, made={**here.made, loop: made}), (made + here.core) % loop.trips * loop.tile
        doubled = [spad for spad in self._periods if spad.num_buffers > 1]
        return here.moved(at, {spad: trip // self._period(here, spad) % 2 * spad.num_subtiles for spad in doubled})

    def _load_first(self, here: Emission) -> None:
        """If two operands come in sub-tiles, the work can start with the first of each."""
        emit_all(self.before_loads, here)
        last, cut = self.prefetched[-1:], [move for move in self.prefetched[:-1] if move.sub_tile]
        tile = last[0].tile if last else None
        if not (
            cut
            and tile
            and last[0].spad.num_subtiles * tile.active_lanes == tile.axes[tile.lane].size > tile.active_lanes
        ):
            emit_all(self.prefetched, here)
            return
        head, size = tile.active_lanes, tile.axes[tile.lane].size
        last[0].emit(here, {tile.lane: (Scalar(0), head)})
        emit_all([*cut, *(move for move in self.prefetched[:-1] if not move.sub_tile)], here)
        last[0].emit(here, {tile.lane: (Scalar(head), size - head)})

    def _load_moved(self, here: Emission, trip: Scalar) -> None:
        ahead = self._on_trip(here, trip)
        emit_all(self.before_loads, ahead)
        for move in self.prefetched:
            if not move.spad.layout.loops.isdisjoint(self.loops):
                branch((trip % self._period(here, move.spad)).equals(0), partial(move.emit, ahead))

    def emit(self, here: Emission) -> None:
        emit_all(self.prologue, here)
        if self.cores == 1:
            self._emit_between(here, Scalar(0), self._number(here, self.trips, "trips"))
            return
        items, each = self._number(here, self._items, "items"), self._number(here, self.trips // self._items, "each")
        first, end = ((here.core + ahead) * items // self.cores * each for ahead in (0, 1))
        # With dynamic shapes, there may be fewer items than cores.
        branch(first < end, partial(self._emit_between, here, first, end))

    def _emit_between(self, here: Emission, first: Scalar, end: Scalar) -> None:
        if self.limit is not None:
            self._emit_limited(here, first, end, self.limit)
            return
        self._load_first(self._on_trip(here, first))
        with repeat_between(first, end) as trip:
            following = trip + 1
            prefetch = partial(branch, following < end, partial(self._load_moved, here, following))
            if self.schedule.buffers > 1:
                prefetch()
            neighbours = Neighbours(
                partial(trip.equals, first), lambda: following < end, partial(self._on_trip, here, following)
            )
            now = evolve(self._on_trip(here, trip), trips_left=end - following, neighbours=neighbours)
            emit_all(self.body, evolve(now, trips_done=trip - first if self.cores > 1 else None))
            if self.schedule.buffers == 1:
                prefetch()

    def _emit_limited(self, here: Emission, first: Scalar, end: Scalar, limit: Limit) -> None:
        """Trips keep their numbers, and some are passed over. So the loops carry which copy of a buffer is in use."""
        each = self._number(here, self.trips // self._items, "each")
        below = self._number(here, self.trips // self._items // limit.loop.trips, "below")
        moving = [spad for spad in self._periods if not spad.layout.loops.isdisjoint(self.loops)]

        def span(item: Scalar) -> tuple[Scalar, Scalar]:
            low, high = limit.tiles(self._on_trip(here, item * each))
            return item * each + low * below, item * each + high * below

        def on_trip(trip: Scalar, copies: Sequence[Scalar]) -> Emission:
            parts = {
                spad: copy * spad.num_subtiles
                for spad, copy in zip(moving, copies, strict=True)
                if spad.num_buffers > 1
            }
            return self._on_trip(here, trip).moved({}, parts)

        def moves(spad: ScratchpadBuffer, trip: Scalar, following: Scalar) -> Scalar:
            """1 if its tile is another on the following trip, and otherwise 0."""
            if not self._is_looked_up(spad):
                period = self._period(here, spad)
                return (following // period - trip // period).at_most(1)
            (lookup,) = (move.lookup for move in self.prefetched if move.spad is spad and move.lookup)
            now, then = (lookup.offset(self._on_trip(here, at)) for at in (trip, following))
            return now.equals(then).select((following // each - trip // each).at_most(1), 1)

        def item_body(item: Scalar, copies: Sequence[Scalar]) -> Sequence[Scalar]:
            (low, high), (next_low, _) = span(item), span(item + 1)

            def body(trip: Scalar, copies: Sequence[Scalar]) -> Sequence[Scalar]:
                following = (trip + 1 < high).select(trip + 1, next_low)
                moved = {spad: moves(spad, trip, following) for spad in moving}
                after = [(copy + moved[spad]) & 1 for spad, copy in zip(moving, copies, strict=True)]

                def load() -> None:
                    ahead = on_trip(following, after)
                    emit_all(self.before_loads, ahead)
                    for move in self.prefetched:
                        if move.spad in moved:
                            branch(moved[move.spad].equals(1), partial(move.emit, ahead))

                if self.schedule.buffers > 1:
                    branch(following < end, load)
                done = trip - start if self.cores > 1 else None
                emit_all(
                    self.body,
                    evolve(
                        on_trip(trip, copies),
                        made={limit.loop: (trip - low) // below},
                        visited={limit.loop: (high - low) // below},
                        trips_done=done,
                        neighbours=Neighbours(
                            partial(trip.equals, start), lambda: following < end, partial(on_trip, following, after)
                        ),
                    ),
                )
                if self.schedule.buffers == 1:
                    branch(following < end, load)
                return after

            return fold_between(low, high, copies, body)

        start, zeros = span(first // each)[0], [Scalar(0)] * len(moving)
        emit_all([*self.before_loads, *self.prefetched], on_trip(start, zeros))
        fold_between(first // each, end // each, zeros, item_body)
