"""The stages of a vector loop's body, and when an in-order core issues them.

It assumes the default pipeline, so that no setting of the pipeline changes a kernel's code.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Literal

from attrs import define, field, frozen

# By a letter for each kind of unit: how many there are, their cycles for a register, and their latency.
UNITS = {"a": (4, 1, 1), "m": (4, 1, 2), "d": (4, 4, 10), "s": (1, 1, 10), "c": (4, 1, 1), "l": (4, 1, 2)}
# A comparison takes an adder, and its mask is there only when all of it is.
_COMPARISON = "k"
ISSUE_WIDTH = 12


@frozen(cache_hash=True, slots=False)
class Stage:
    """A run of instructions that each vector needs, whose `operands` are earlier stages by number.

    Its instructions hold their units for `work` registers and leave a result of `registers`. They need the vector
    unit set to elements of `element_bytes`, unless that is 0. Vectors that go together have one of a `shared` stage.
    One that `carries` also takes its own result from the vector before.
    """

    units: str
    operands: tuple[int, ...]
    registers: int
    work: int
    element_bytes: int = 0
    shared: bool = False
    carries: bool = False
    access: Literal["load", "store", None] = None

    @property
    def converts(self) -> bool:
        """Then its result cannot take the registers of its operand."""
        return "c" in self.units

    @cached_property
    def instructions(self) -> Sequence[tuple[str, int, int]]:
        """For each: its unit, the cycles for which it holds that, and those since the one before at the least."""
        busy = [self.work * UNITS[_unit(letter)][1] for letter in self.units]
        gaps = [
            _delay(_unit(letter), first, 1 if letter == _COMPARISON else self.work, second)
            for letter, first, second in zip(self.units, busy, busy[1:], strict=False)
        ]
        return list(zip(map(_unit, self.units), busy, [0, *gaps], strict=False))

    @cached_property
    def span(self) -> int:
        """The cycles from its first instruction to its last."""
        return sum(gap for _, _, gap in self.instructions)


def _unit(letter: str) -> str:
    return "a" if letter == _COMPARISON else letter


def _delay(producer: str, busy: int, registers: int, consumer_busy: int) -> int:
    """Instructions chain: the second may start once each register will be there by the time that it needs it."""
    latency = UNITS[producer][2]
    return latency - 1 + max(busy // registers, busy - (registers - 1) * consumer_busy // registers)


@lru_cache(maxsize=4096)
def delay(producer: Stage, consumer: Stage) -> int:
    """From the issue of one's last instruction to that of the other's first."""
    if not producer.units:
        return 0
    unit, next_unit = _unit(producer.units[-1]), _unit(consumer.units[:1] or "a")
    busy, next_busy = producer.work * UNITS[unit][1], consumer.work * UNITS[next_unit][1]
    return _delay(unit, busy, producer.registers or producer.work, next_busy)


@define
class Core:
    """The state of the pipeline after some instructions."""

    cycle: int = 0
    slots: int = 0
    element_bytes: int = 0
    # For each kind of unit, when each one is free, the soonest first.
    free: dict[str, list[int]] = field(factory=lambda: {unit: [0] * each[0] for unit, each in UNITS.items()})

    def start(self, stage: Stage, ready: int) -> int:
        """When it could issue next. Another element width takes a scalar instruction just ahead."""
        if not stage.units:
            return self.cycle
        waits = self.slots >= ISSUE_WIDTH or stage.element_bytes not in (0, self.element_bytes)
        return max(self.cycle + waits, self.free[stage.instructions[0][0]][0], ready)

    def issue(self, stage: Stage, ready: int) -> int:
        """Returns the cycle of its last instruction. An access is followed by the step of its pointer."""
        if not stage.units:
            return ready
        cycle = self.start(stage, ready)
        for unit, busy, gap in stage.instructions:
            pool = self.free[unit]
            cycle = max(cycle + gap, pool[0])
            self.cycle, self.slots = cycle, (self.slots if cycle == self.cycle else 0) + 1 + (unit == "l")
            pool[0] = cycle + busy
            pool.sort()
        self.element_bytes = stage.element_bytes or self.element_bytes
        return cycle


@frozen
class Item:
    """A stage for one vector of a group. Each of the other items that it names is so many places before it.

    It takes the results of its `operands`, `waits` so many cycles for some items, and is issued `after` some.
    """

    number: int
    vector: int
    stage: Stage
    operands: tuple[int, ...]
    waits: tuple[tuple[int, int], ...]
    after: tuple[int, ...]


@lru_cache(maxsize=256)
def items_of(stages: tuple[Stage, ...], together: int) -> list[Item]:
    """Of a group, in an order that needs few registers. A vector's stores follow its loads, which may overlap them."""
    places: dict[tuple[int, int], int] = {}
    own = [(number, vector) for number, stage in enumerate(stages) for vector in range(1 if stage.shared else together)]
    for place, (number, first) in enumerate(own):
        places |= {(number, vector): place for vector in range(first, together)}
    loads, items = [number for number, stage in enumerate(stages) if stage.access == "load"], []
    for place, (number, vector) in enumerate(own):
        stage = stages[number]
        operands = {place - places[each, vector]: delay(stages[each], stage) for each in stage.operands}
        waits = operands | ({1 if vector else len(own) - together + 1: delay(stage, stage)} if stage.carries else {})
        loaded = [place - places[each, vector] for each in loads if stage.access == "store"]
        items.append(Item(number, vector, stage, tuple(operands), tuple(waits.items()), (*waits, *loaded)))
    return items


def ready_cycle(item: Item, number: int, issued: Mapping[int, int]) -> int:
    """Items are numbered on from group to group, and `issued` has the cycles of those so far."""
    return max([issued[number - back] + cycles for back, cycles in item.waits if back <= number], default=0)


def use_counts(items: Sequence[Item]) -> list[int]:
    counts = Counter(place - back for place, item in enumerate(items) for back in item.operands)
    return [counts[place] for place in range(len(items))]


def growth(items: Sequence[Item], number: int, uses: Sequence[int]) -> int:
    """Of the live registers, if this item is issued next, when each result has so many `uses` left."""
    item = items[place := number % len(items)]
    freed = [items[place - back].stage.registers for back in item.operands if uses[number - back] == 1]
    return item.stage.registers - sum(freed)


def peaks(items: Sequence[Item], order: Sequence[int]) -> list[int]:
    """The registers in use at each item, in this order."""
    uses, live, found = use_counts(items) * (max(order, default=0) // max(1, len(items)) + 1), 0, []
    for number in order:
        item, before = items[number % len(items)], live
        live += growth(items, number, uses)
        found.append(before + item.stage.registers if item.stage.converts else live)
        for back in item.operands:
            uses[number - back] -= 1
    return found


@lru_cache(maxsize=4096)
def registers_needed(stages: tuple[Stage, ...], together: int) -> int:
    """At the least, for so many vectors that go together."""
    items = items_of(stages, together)
    return max(peaks(items, range(len(items))), default=0)
