"""How an inner loop over vectors is unrolled and scheduled, and so how long it takes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial

from attrs import evolve, field, frozen

from togsim_cost_model.issue import of_conversion, of_rounding, stages_of
from togsim_cost_model.list_scheduling import overlapped, unrolled
from togsim_cost_model.modulo_scheduling import least_interval, modulo
from togsim_cost_model.registers import element_bytes, in_order, is_leaf, temporary_bytes
from togsim_cost_model.schedule import Order, Schedule
from togsim_cost_model.stages import Stage, registers_needed
from togsim_graph_ir import Cast, Checked, Dim, Expr, Index
from togsim_target import DType

# Of the 32, some are lost between groups of different sizes, and more beside the one that masks must be in.
_REGISTERS, _REGISTERS_BESIDE_MASKS = 28, 26
_TOGETHER = (1, 2, 3, 4)
# Longer code takes longer to compile, so it has to gain this share, and a loop may have at most so many stages.
_LEAST_GAIN, _MOST_STAGES = 0.06, 320
# A body is scheduled if its bound is this share below the best so far. Within this ratio of its bound, that is done.
_PROMISE, _NEAR_ENOUGH = 0.15, 1.25
# A trip is unrolled until it takes so many cycles, beside those of its branch, or has so many stages.
_TRIP_CYCLES, _BRANCH_CYCLES, _TRIP_STAGES = 20, 2, 96


@frozen
class End:
    """What finally takes a value: a store of this type, or the instructions of a reduction, by their units.

    A reduction keeps `carried` vectors from trip to trip. One that stores too, as a scan does, stores what it carries.
    """

    value: Expr
    stored: DType | None = None
    units: str = ""
    carried: int = 0


@frozen
class Work:
    """What a stage does: some steps of an expression, or of the end that has this number."""

    owner: Expr | int
    steps: range


@frozen(eq=False)
class Body:
    """The stages of one vector, and the work of each.

    The leaves in `reloaded` do not vary along the loop, and are loaded for each run of vectors that go `together`.
    """

    stages: tuple[Stage, ...]
    works: Sequence[Work]
    reloaded: frozenset[Expr]
    registers: int
    together: int = 1


@frozen
class Unrolled:
    """A visit of `count` vectors: a prologue, `trips` of a loop over so many `periods` each, and an epilogue.

    The vectors of the trip, and of the epilogue, are counted from the first trip and as if there had been none.
    """

    body: Body
    schedule: Schedule
    count: int
    periods: int
    trips: int

    @staticmethod
    def of(body: Body, schedule: Schedule, count: int) -> "Unrolled":
        steady = max(0, count // body.together - schedule.lead) // schedule.period
        least = min(math.ceil(_TRIP_CYCLES / max(1, schedule.period_cycles)), _TRIP_STAGES // len(schedule.steady))
        # A value that outlived a trip would have to be copied.
        least = max(least, schedule.longest_life)
        # A longer trip may leave less over.
        periods = min(range(least, 2 * least), key=lambda each: each + steady % each if steady > each else steady + 1)
        return Unrolled(body, schedule, count, periods, steady // periods if steady >= 2 * periods else 0)

    @property
    def vectors(self) -> int:
        """Of one trip."""
        return self.periods * self.schedule.period * self.body.together

    @property
    def length(self) -> int:
        """Of its code, in stages."""
        vectors = self.count - max(0, self.trips - 1) * self.vectors
        return vectors * len(self.schedule.items) // self.body.together

    @property
    def cycles(self) -> float:
        return self.schedule.cycles(self.count) + max(0, self.trips - 1) * _BRANCH_CYCLES

    def parts(self) -> tuple[Order, Order, Order]:
        schedule, left = self.schedule, self.count - self.trips * self.vectors
        trip = schedule.periods(0, self.periods if self.trips else 0)
        epilogue = schedule.rest(0, -(-left // self.body.together))
        return schedule.order(schedule.prologue, left), schedule.order(trip, self.count), schedule.order(epilogue, left)


def _registers(size_bytes: int, width: int) -> int:
    return max(1, width * size_bytes // 8)


def _stages(
    nodes: Sequence[Expr], ends: Sequence[End], stored: Mapping[Expr, DType], inner: Dim | None, width: int
) -> tuple[tuple[Stage, ...], list[Work]]:
    stages, works, last = list[Stage](), list[Work](), dict[Expr, int]()
    size = partial(_registers, width=width)

    def add(owner: Expr | int, stage: Stage) -> tuple[int]:
        """A step that takes no instruction shares a stage with its neighbour."""
        done = works[-1].steps if works and works[-1].owner == owner else range(0)
        if done and not (stage.units and stages[-1].units):
            stages[-1] = evolve(stage, operands=stages[-1].operands) if stage.units else stages[-1]
            works[-1] = Work(owner, range(done.start, done.stop + 1))
        else:
            stages.append(stage)
            works.append(Work(owner, range(done.stop, done.stop + 1)))
        return (len(stages) - 1,)

    for node in nodes:
        own, shared = element_bytes(node), inner not in node.dims
        operands = tuple(last[each] for each in node.operands if each in last and not is_leaf(node))
        if node in stored:
            raw = stored[node].bytes
            loaded = add(node, Stage("l", (), size(raw), size(raw), shared=shared, access="load"))
            add(node, Stage(of_conversion(stored[node]), loaded, size(own), size(own), raw, shared))
        else:
            widest = max([own, *map(element_bytes, node.operands)])
            narrow = min(node.to.bytes, element_bytes(node.operands[0])) if isinstance(node, Cast) else widest
            runs = stages_of(node)
            for number, units in enumerate(runs, 1):
                result = node.to.bytes if isinstance(node, Cast) and any(runs[number:]) else own
                operands = add(node, Stage(units, operands, size(result), size(widest), narrow, shared))
        last[node] = len(stages) - 1
    for number, end in enumerate(ends):
        operands, own = (last[end.value],) if end.value in last else (), end.value.dtype.bytes
        if end.carried:
            operands = add(number, Stage(end.units or "a", operands, 0, size(own), own, carries=True))
        if end.stored:
            raw, units = end.stored.bytes, of_rounding(end.value.dtype, end.stored) or "c" * (end.stored is DType.BOOL)
            converted = add(number, Stage(units, operands, size(raw), size(max(raw, own)), min(raw, own)))
            add(number, Stage("l", converted, 0, size(raw), access="store"))
    return tuple(stages), works


@frozen(cache_hash=True)
class InnerLoop:
    """Evaluates what varies along `inner` of the values that `ends` take. `stored` has the type of each leaf."""

    ends: tuple[End, ...]
    stored: tuple[tuple[Expr, DType], ...]
    inner: Dim | None
    width: int
    _unrolled: dict[int, Unrolled] = field(factory=dict, eq=False, init=False)

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(ends: tuple[End, ...], stored: tuple[tuple[Expr, DType], ...], inner: Dim | None, width: int) -> "InnerLoop":
        return InnerLoop(ends, stored, inner, width)

    @cached_property
    def _nodes(self) -> Sequence[Expr]:
        return in_order(tuple(end.value for end in self.ends))

    @cached_property
    def outer_work(self) -> Sequence[tuple[frozenset[Dim], float]]:
        """The cycles of the expressions that do not vary along the loop, by what they do vary with."""
        nodes, work = [node for node in self._nodes if node.dims and self.inner not in node.dims], []
        for dims in dict.fromkeys(node.dims for node in nodes):
            stages, _ = _stages([node for node in nodes if node.dims == dims], (), dict(self.stored), None, self.width)
            work.append((dims, unrolled(stages, 1, 0).cycles(1) + _BRANCH_CYCLES))
        return work

    def _body(self, reloads: bool, together: int) -> Body:
        varying = [node for node in self._nodes if self.inner in node.dims]
        used = {each for node in varying if not is_leaf(node) for each in node.operands}
        hoisted = {each for each in used.union(end.value for end in self.ends).difference(varying) if each.dims}
        reloaded = frozenset(each for each in hoisted & used if reloads and is_leaf(each))
        nodes = [node for node in self._nodes if self.inner in node.dims or node in reloaded]
        stages, works = _stages(nodes, self.ends, dict(self.stored), self.inner, self.width)
        kept = [element_bytes(each) for each in hoisted - reloaded]
        kept += [end.value.dtype.bytes for end in self.ends for _ in range(end.carried)]
        # An index has a vector of its lanes' own parts, and a long primitive has temporaries.
        kept += [element_bytes(node) for node in varying if isinstance(node, Index)]
        kept.append(max([0, *(temporary_bytes(node) - 2 * element_bytes(node) for node in varying)]))
        masks = any(node.dtype is DType.BOOL for node in nodes) or any("k" in stage.units for stage in stages)
        taken = sum(_registers(size, self.width) for size in kept if size)
        return Body(stages, works, reloaded, (_REGISTERS_BESIDE_MASKS if masks else _REGISTERS) - taken, together)

    @cached_property
    def _bodies(self) -> Sequence[Body]:
        """Those that stay in registers, or else the one that needs fewest."""
        bodies = []
        for reloads in (False, True):
            single = self._body(reloads, together=1)
            if single.reloaded or not reloads:
                every = (evolve(single, together=count) for count in _TOGETHER)
                fitting = [each for each in every if registers_needed(each.stages, each.together) <= each.registers]
                bodies += fitting[: not reloads] + fitting[not reloads :][-2:]
        return bodies or [single]

    @cached_property
    def _overlaps(self) -> bool:
        """An index check branches, so nothing could be placed within it."""
        return not any(isinstance(node, Checked) and self.inner in node.dims for node in self._nodes)

    def _options(self, body: Body, count: int) -> Iterator[Unrolled]:
        """Other ways are tried only if the modulo schedule falls short."""
        arguments = body.stages, body.together, body.registers
        for method in (modulo, overlapped, unrolled):
            schedule = method(*arguments)
            if schedule and (option := Unrolled.of(body, schedule, count)).length <= _MOST_STAGES:
                yield option
                if method is overlapped or schedule.period_cycles <= _NEAR_ENOUGH * least_interval(
                    body.stages, body.together
                ):
                    return

    def unrolled(self, count: int) -> Unrolled:
        """The best way to visit `count` vectors."""
        if count not in self._unrolled:
            first = self._bodies[0]
            best = Unrolled.of(first, unrolled(first.stages, first.together, first.registers), count)
            for body in self._bodies if self._overlaps and count > 1 else ():
                least = count / body.together * least_interval(body.stages, body.together)
                is_promising = body.together <= count and least < (1 - _PROMISE) * best.cycles
                for option in self._options(body, count) if is_promising else ():
                    if option.cycles < (1 - _LEAST_GAIN * (option.length > best.length)) * best.cycles:
                        best = option
            self._unrolled[count] = best
        return self._unrolled[count]
