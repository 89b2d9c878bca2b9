"""Modulo scheduling: every group of vectors has the same timetable, and one starts every so many cycles.

Each stage is placed as late as its users allow, so values live briefly. That suits a long chain of latencies. Wide
expressions would need too many registers, and keep the order that list scheduling gives.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

from togsim_cost_model.schedule import Schedule
from togsim_cost_model.stages import ISSUE_WIDTH, UNITS, Item, Stage, items_of

# So many intervals are tried, each this much longer than the last.
_MOST_INTERVALS, _GROWTH = 10, 1.12


_CAPACITY = {"order": 1, "issue": ISSUE_WIDTH - 1, **{unit: count for unit, (count, _, _) in UNITS.items()}}


@cache
def _needs(stage: Stage) -> list[tuple[str, int]]:
    """Each resource that it takes, and the cycle from its start. No other instruction comes between its own."""
    needs, cycle = [("order", each) for each in range(stage.span)], 0
    for unit, busy, gap in stage.instructions:
        cycle += gap
        needs += [*((unit, cycle + each) for each in range(busy)), *[("issue", cycle)] * (1 + (unit == "l"))]
    return needs


class _Reservations:
    """What each cycle of the interval has left. A cycle has one element width."""

    def __init__(self, interval: int) -> None:
        self._interval = interval
        self._left = {kind: [count] * interval for kind, count in _CAPACITY.items()}
        self._element_bytes = [0] * interval

    def take(self, stage: Stage, start: int) -> bool:
        interval, width, needs, left = self._interval, stage.element_bytes, _needs(stage), self._left
        cycles = [each % interval for each in range(start, start + stage.span + 1)] if width and needs else []
        if any(self._element_bytes[each] not in (0, width) for each in cycles):
            return False
        for taken, (kind, cycle) in enumerate(needs):
            if not left[kind][(start + cycle) % interval]:
                for kind, cycle in needs[:taken]:
                    left[kind][(start + cycle) % interval] += 1
                return False
            left[kind][(start + cycle) % interval] -= 1
        for each in cycles:
            self._element_bytes[each] = width
        return True


@lru_cache(maxsize=4096)
def least_interval(stages: tuple[Stage, ...], together: int) -> float:
    """The cycles of a group, if only the busiest resource counted. Each element width takes a cycle too."""
    needs = Counter(kind for stage in stages for kind, _ in _needs(stage) * (1 if stage.shared else together))
    widths = len({stage.element_bytes for stage in stages if stage.units} - {0})
    return max([widths * (widths > 1), *(count / _CAPACITY[kind] for kind, count in needs.items())])


def _edges(items: Sequence[Item], place: int) -> list[tuple[int, int]]:
    """The earlier items of its group, with the least cycles from the start of each to its own."""
    delays = dict.fromkeys(items[place].after, 0) | dict(items[place].waits)
    return [(place - back, items[place - back].stage.span + each) for back, each in delays.items() if back <= place]


def _timetable(items: Sequence[Item], edges: Sequence[Sequence[tuple[int, int]]], interval: int) -> list[int] | None:
    cycles: list[int] = []
    for own in edges:
        cycles.append(max([cycles[earlier] + gap for earlier, gap in own], default=0))
    table, latest = _Reservations(interval), dict[int, int]()
    for place in reversed(range(len(items))):
        first = latest.get(place, cycles[place])
        found = next(
            (each for each in range(first, first - interval, -1) if table.take(items[place].stage, each)), None
        )
        if found is None:
            return None
        cycles[place] = found
        for earlier, gap in edges[place]:
            latest[earlier] = min(found - gap, latest.get(earlier, found - gap))
    carried = ((place, back, gap) for place, item in enumerate(items) for back, gap in item.waits if back > place)
    is_in_time = all(
        cycles[place] + interval >= cycles[place - back] + items[place].stage.span + gap for place, back, gap in carried
    )
    return [each - min(cycles) for each in cycles] if is_in_time else None


def _schedule(items: Sequence[Item], together: int, cycles: Sequence[int], interval: int) -> Schedule:
    size, depth = len(items), max(cycles) // interval
    starts = sorted(
        (cycle + group * interval, items[place].stage.span > 0, group * size + place)
        for place, cycle in enumerate(cycles)
        for group in range(depth + 1 - cycle // interval)
    )
    order = [number for _, _, number in starts]
    return Schedule(items, together, order[:-size], order[-size:])


@lru_cache(maxsize=4096)
def modulo(stages: tuple[Stage, ...], together: int, registers: int) -> Schedule | None:
    """With the shortest interval at which the values need no more than so many `registers`, if there is one."""
    items, used = items_of(stages, together), math.inf
    edges = [_edges(items, place) for place in range(len(items))]
    interval = max(1, math.ceil(least_interval(stages, together)))
    for _ in range(_MOST_INTERVALS):
        if (cycles := _timetable(items, edges, interval)) is not None:
            schedule, before = _schedule(items, together, cycles, interval), used
            if (used := schedule.registers) <= registers:
                return schedule
            if max(cycles) < interval or used >= before > 2 * registers:
                break
        interval = max(interval + 1, int(interval * _GROWTH))
    return None
