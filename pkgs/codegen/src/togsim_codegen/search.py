"""Chooses the mapping with the least estimated time among those that fit the scratchpad."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import permutations

from attrs import define, field, frozen

from togsim_codegen.planner import Plan
from togsim_codegen.space import Appraisal, Parameter, Space, among
from togsim_loops.pipeline import Schedule
from togsim_target import CompilerTarget, Error

type Point = tuple[int, ...]
type Pins = Mapping[str, int]

# Transfers that the estimate hides behind compute still collide now and then, so the leaner of two plans wins a tie.
_TRAFFIC_WEIGHT = 0.08
# Room that tiles leave can hold other tensors, so all of the scratchpad has to gain this share of the time.
_FOOTPRINT_WEIGHT = 0.03
# The estimate is not monotonic in a tile's size, so tiles keep growing until they are this much worse than the best.
_GROWTH_SLACK = 1.25
# A second starting point is refined too if it is this close to the first.
_RUNNER_UP_SLACK = 1.15
# A kernel of so many cycles repays a longer search, from more starting points and from worse ones.
_LONG_CYCLES, _LONG_STARTS, _LONG_SLACK = 200_000, 3, 1.6
# A step that gains less than this share is within the estimate's error, and ends the descent.
_LEAST_GAIN = 0.005
_MOST_STEPS = 5


@frozen
class Choice:
    """A point of a space. `cycles` is infinite if its plan does not fit. Pinning all of `mapping` gives it again."""

    space: Space
    schedule: Schedule
    values: tuple[int, ...]
    cycles: float = field(eq=False)
    size_bytes: int = field(eq=False)

    @property
    def mapping(self) -> Pins:
        own = dict(zip(self.space.parameters, self.values, strict=True))
        return {**own, "BUFFERS": self.schedule.buffers, "CORES": self.schedule.cores, **self.space.fixed}

    @cached_property
    def plan(self) -> Plan:
        return self.space.make(self.schedule, self.values)


def _sized(plan: Plan, target: CompilerTarget) -> Appraisal:
    resident = sum(each.size_bytes for each in plan.buffers if each.fully_resident)
    return Appraisal(target.stack_bytes + sum(each.size_bytes for each in plan.buffers), resident)


def appraise(space: Space, schedule: Schedule, values: tuple[int, ...], target: CompilerTarget, room: int) -> Choice:
    """With `room` bytes of the scratchpad."""
    key, plan, cycles = (schedule, space.identity(values)), None, math.inf
    if (found := space.appraisals.get(key)) is None:
        plan = space.make(schedule, values)
        found = space.appraisals[key] = _sized(plan, target)
    if found.size_bytes <= room and found.size_bytes - found.resident_bytes <= target.working_set_bytes:
        if found.cost is None:
            found.cost = (plan or space.make(schedule, values)).pipeline.cost(target.with_largest_scratchpad)
        footprint = 1 + _FOOTPRINT_WEIGHT * found.size_bytes / target.spad_bytes
        cycles = (found.cost.core + _TRAFFIC_WEIGHT * found.cost.dram) * footprint
    return Choice(space, schedule, values, cycles, found.size_bytes)


def parameters_of(space: Space, target: CompilerTarget) -> dict[str, Parameter]:
    cores = target.kernel_cores
    return {
        **space.parameters,
        "BUFFERS": among(2, also=[1]),
        "CORES": among(*sorted({cores, cores * 3 // 4 if cores > 4 else cores}, reverse=True), also=range(1, cores)),
    }


@define
class Search:
    """Within one space, whose rules the pins must keep. A plan may take `spad_bytes` of scratchpad, with the stack."""

    target: CompilerTarget
    space: Space
    pins: Pins
    spad_bytes: int
    _options: dict[str, Sequence[int]] = field(factory=dict)
    _tried: dict[Point, Choice] = field(factory=dict)

    def __attrs_post_init__(self) -> None:
        for name, parameter in parameters_of(self.space, self.target).items():
            pinned = parameter.admit(self.pins[name]) if name in self.pins else None
            self._options[name] = parameter.options if pinned is None else [pinned]

    @cached_property
    def _counts(self) -> Sequence[int]:
        return [len(each) for each in self._options.values()]

    @property
    def tried(self) -> list[Choice]:
        return list(self._tried.values())

    def _choice(self, point: Point, room: int) -> Choice:
        *own, buffers, cores = (each[at] for each, at in zip(self._options.values(), point, strict=True))
        return appraise(self.space, Schedule(buffers, cores), tuple(own), self.target, room)

    def scored(self, choice: Choice) -> Choice:
        """With the cycles that the search is to minimise."""
        return choice

    def _cycles(self, point: Point) -> float:
        if point not in self._tried:
            self._tried[point] = self.scored(self._choice(point, self.spad_bytes))
        return self._tried[point].cycles

    def _moved(self, point: Point, steps: dict[int, int]) -> Point:
        moved = list(point)
        for axis, step in steps.items():
            moved[axis] = max(0, min(self._counts[axis] - 1, point[axis] + step))
        return tuple(moved)

    def _grow(self, point: Point) -> Iterator[Point]:
        """Keeps roughly doubling whichever parameter helps most, for as long as the tiles fit and it pays."""
        least = math.inf
        while self._cycles(point) < _GROWTH_SLACK * least:
            yield point
            least = min(least, self._cycles(point))
            larger = [new for axis in range(len(point)) if (new := self._moved(point, {axis: 2})) != point]
            if not larger:
                return
            point = min(larger, key=self._cycles)

    def _corner(self, origin: Point, axes: Sequence[int]) -> Point:
        """These parameters as large as they can be; the largest of them gives way until the tiles fit."""
        options = list(self._options.values())
        point = self._moved(origin, dict.fromkeys(axes, max(map(len, options))))
        while math.isinf(self._cycles(point)) and (
            sizes := {axis: options[axis][point[axis]] for axis in axes if point[axis]}
        ):
            point = self._moved(point, {max(sizes, key=sizes.__getitem__): -2})
        return point

    def _trades(self, point: Point, free: Sequence[int]) -> Iterator[Point]:
        """A parameter that has no room to grow takes a step, and another gives way for as long as that needs."""
        for grown, shrunk in permutations(free, 2):
            trials = (self._moved(point, {grown: 1, shrunk: -step}) for step in range(1, _MOST_STEPS))
            yield next((each for each in trials if math.isfinite(self._cycles(each))), point)

    def _descend(self, point: Point) -> Point:
        free = [axis for axis, each in enumerate(self._options.values()) if len(each) > 1]
        steps = [{axis: step} for axis in free for step in (1, -1)] + [{a: 1, b: -1} for a, b in permutations(free, 2)]
        # A tile that does not divide its extent can lie between two good ones.
        leaps = [{axis: step} for axis in free for step in (2, -2)]
        leaps += [dict.fromkeys(self.space.coupled, step) for step in (1, 2, -1, -2)]
        while True:
            tiers = (self._moved(point, step) for step in steps), (self._moved(point, step) for step in leaps)
            nearby = (min(some, key=self._cycles, default=point) for some in (*tiers, self._trades(point, free)))
            enough = (1 - _LEAST_GAIN) * self._cycles(point)
            if (better := next((each for each in nearby if self._cycles(each) < enough), None)) is None:
                return point
            point = better

    def least_bytes(self) -> int:
        return self._choice((0,) * len(self._options), room=0).size_bytes

    def best(self) -> Choice:
        """Even a poor start is grown, or the tiles that a smaller scratchpad leads to would be missed."""
        origin = (0,) * len(self._options)
        corners = dict.fromkeys(self._corner(origin, start) for start in self.space.starts)
        grown = sorted({min([origin, *self._grow(corner)], key=self._cycles) for corner in corners})
        first, *others = sorted(grown, key=self._cycles)
        count, slack = (_LONG_STARTS, _LONG_SLACK) if self._cycles(first) > _LONG_CYCLES else (1, _RUNNER_UP_SLACK)
        close = [point for point in others[:count] if self._cycles(point) < slack * self._cycles(first)]
        ends = [self._descend(point) for point in (first, *close)]
        return self._tried[min([*ends, *self._tried], key=self._cycles)]


def _objections(space: Space, pins: Pins, target: CompilerTarget) -> list[str]:
    parameters = parameters_of(space, target) | {name: among(value) for name, value in space.fixed.items()}
    return [
        f"{name} is {value}, and must be {parameters[name].rule}"
        if name in parameters
        else f"it has no parameter {name}; it has {', '.join(parameters)}"
        for name, value in pins.items()
        if name not in parameters or parameters[name].admit(value) is None
    ]


def admits(spaces: Sequence[Space], pins: Pins, target: CompilerTarget) -> bool:
    return not all(_objections(space, pins, target) for space in spaces)


def searches(spaces: Sequence[Space], pins: Pins, target: CompilerTarget, spad_bytes: int) -> list[Search]:
    """A search of each preferred space that admits the pins, or failing those, of the first few others that do."""
    admitting = [space for space in spaces if not pins or not _objections(space, pins, target)]
    if not admitting:
        raise Error(min((_objections(space, pins, target) for space in spaces), key=len)[0])
    chosen = [space for space in admitting if space.preferred] or admitting[:2]
    return [Search(target, space, pins, spad_bytes) for space in chosen]


def best_of(every: Sequence[Search]) -> Choice:
    best = every[0].best()
    for search in every[1:]:
        choice = search.best()
        best = choice if choice.cycles < search.space.margin * best.cycles else best
    return best
