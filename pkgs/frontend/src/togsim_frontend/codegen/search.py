"""Chooses the tiling with the least estimated time among those that fit the scratchpad."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import permutations

from attrs import define, field, frozen

from togsim_frontend.codegen.planner import Plan
from togsim_ir.axis import ceil_div, round_up
from togsim_ir.scratchpad import stack_bytes
from togsim_target import Target

type Point = tuple[int, ...]


def tile_sizes(extent: int, quantum: int) -> list[int]:
    """Ascending: multiples of `quantum` that cut the extent into nearly equal tiles, and then all of it."""
    sizes, parts = {extent}, 2
    while min(sizes) > quantum:
        sizes.add(min(extent, round_up(ceil_div(extent, parts), quantum)))
        parts = parts + 1 if parts < 4 else parts * 3 // 2 if parts.bit_count() == 1 else parts * 4 // 3
    return sorted(sizes)


def plan_bytes(plan: Plan, target: Target) -> int:
    return stack_bytes(target) + sum(buffer.size_bytes for buffer in plan.buffers)


@frozen(eq=False)
class Choice:
    """`cycles` is infinite if the plan does not fit."""

    plan: Plan
    cycles: float


@define
class Search:
    """`options` lists the values of each parameter, those that need the least scratchpad first."""

    target: Target
    options: Sequence[Sequence[int]]
    make: Callable[[Sequence[int]], Plan]
    _tried: dict[Point, Choice] = field(factory=dict)

    def _cycles(self, point: Point) -> float:
        if point not in self._tried:
            plan = self.make([values[position] for values, position in zip(self.options, point, strict=True)])
            fits = plan_bytes(plan, self.target) <= self.target.spad_bytes
            self._tried[point] = Choice(plan, plan.pipeline.cost(self.target).core if fits else math.inf)
        return self._tried[point].cycles

    def _moved(self, point: Point, steps: dict[int, int]) -> Point:
        moved = (position + steps.get(axis, 0) for axis, position in enumerate(point))
        return tuple(max(0, min(len(values) - 1, new)) for values, new in zip(self.options, moved, strict=True))

    def _grow(self, point: Point) -> Iterator[Point]:
        """Keeps roughly doubling whichever parameter helps most, for as long as the tiles fit and it pays."""
        least = math.inf
        while self._cycles(point) < 1.25 * least:
            yield point
            least = min(least, self._cycles(point))
            larger = [new for axis in range(len(point)) if (new := self._moved(point, {axis: 2})) != point]
            if not larger:
                return
            point = min(larger, key=self._cycles)

    def best(self, starts: Iterable[Sequence[int]] = ((),)) -> Choice:
        """Each start names the parameters that begin at their last value; the others begin at their first."""
        origin = (0,) * len(self.options)
        corners = [self._moved(origin, {axis: len(self.options[axis]) for axis in start}) for start in starts]
        point = min([origin, *(grown for corner in corners for grown in self._grow(corner))], key=self._cycles)
        free = [axis for axis, values in enumerate(self.options) if len(values) > 1]
        steps = [{axis: step} for axis in free for step in (1, -1)] + [{a: 1, b: -1} for a, b in permutations(free, 2)]
        while True:
            nearby = min([point, *(self._moved(point, step) for step in steps)], key=self._cycles)
            if self._cycles(nearby) >= 0.995 * self._cycles(point):
                return self._tried[point]
            point = nearby
