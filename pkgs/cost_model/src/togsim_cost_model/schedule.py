"""Orders the instructions of one trip of a vector loop for an in-order core, and estimates the trip's cycles.

It is list scheduling within the free registers, so later vectors' instructions fill the cycles in which earlier ones
wait. It assumes the default pipeline, so that no setting of the pipeline changes a kernel's code.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, batched
from typing import Literal

from attrs import define, field, frozen

# By a letter for each kind of unit: how many there are, their cycles for a register, and their latency.
_UNITS = {"a": (4, 1, 1), "m": (4, 1, 2), "d": (4, 4, 10), "s": (1, 1, 10), "c": (4, 1, 1), "l": (4, 1, 2)}
_BRANCH_CYCLES = 2
# A stage moves ahead of at most so many others.
_WINDOW = 64


@frozen(cache_hash=True)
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


@frozen
class Trip:
    """`order` has a stage's number and its vector's. A shared stage has that of the first vector that shares it."""

    order: Sequence[tuple[int, int]]
    cycles: int


@frozen(eq=False)
class _Item:
    """It takes the results of `operands`, waits for those of `follows` too, and is issued after all of `after`."""

    number: int
    vector: int
    stage: Stage
    operands: Sequence["_Item"]
    follows: Sequence["_Item"]
    after: Sequence["_Item"]


@define
class _Core:
    """The state of the pipeline after some instructions."""

    cycle: int = 0
    element_bytes: int = 0
    free: dict[str, list[int]] = field(factory=lambda: {unit: [0] * each[0] for unit, each in _UNITS.items()})
    ready: dict[_Item, int] = field(factory=dict)

    def start(self, item: _Item) -> int:
        """An address, or another element width, takes a scalar instruction just ahead."""
        stage = item.stage
        if not stage.units:
            return self.cycle
        cycle = self.cycle + (stage.access is not None or stage.element_bytes not in (0, self.element_bytes))
        return max(cycle, min(self.free[stage.units[0]]), *[self.ready[each] for each in item.follows])

    def issue(self, item: _Item) -> None:
        stage, ready = item.stage, max([self.start(item), *[self.ready[each] for each in item.follows]])
        for unit in stage.units:
            (_, each, latency), pool = _UNITS[unit], self.free[unit]
            self.cycle = max(ready, soonest := min(pool))
            pool[pool.index(soonest)], ready = self.cycle + stage.work * each, self.cycle + each - 1 + latency
        self.ready[item] = ready
        if stage.units and stage.element_bytes:
            self.element_bytes = stage.element_bytes


def _items(stages: Sequence[Stage], vectors: int, together: int) -> Iterator[_Item]:
    """In an order that needs few registers. A vector's stores follow its loads, which may be of the same place."""
    made: dict[tuple[int, int], _Item] = {}
    loads = [number for number, stage in enumerate(stages) if stage.access == "load"]
    for group in batched(range(vectors), together):
        for number, stage in enumerate(stages):
            for vector in group[: 1 if stage.shared else None]:
                operands = [made[each, vector] for each in dict.fromkeys(stage.operands)]
                follows = operands + ([made[number, vector - 1]] if stage.carries and vector else [])
                after = follows + ([made[each, vector] for each in loads] if stage.access == "store" else [])
                item = _Item(number, vector, stage, operands, follows, after)
                made |= {(number, each): item for each in (group if stage.shared else [vector])}
                yield item


def _growth(item: _Item, users: Counter[_Item]) -> int:
    """Of the live registers, if it is issued next."""
    return item.stage.registers - sum(each.stage.registers for each in item.operands if users[each] == 1)


def _live_registers(items: Sequence[_Item]) -> list[int]:
    users, changes = Counter(each for item in items for each in item.operands), []
    for item in items:
        changes.append(_growth(item, users))
        users.subtract(item.operands)
    return list(accumulate(changes))


def _ordered(pending: list[_Item], registers: int) -> Iterator[_Item]:
    """Whatever can start soonest comes next, provided that all that it overtakes still has its registers."""
    core, users = _Core(), Counter(each for item in pending for each in item.operands)
    needed, live, issued = _live_registers(pending), 0, core.ready
    while pending:
        best, soonest, most = 0, core.start(pending[0]), max(live, needed[0])
        for place in range(1, min(len(pending), _WINDOW)):
            if soonest == core.cycle:
                break
            item = pending[place]
            if all(map(issued.__contains__, item.after)) and (cycle := core.start(item)) < soonest:
                growth = _growth(item, users)
                if growth <= 0 or most + growth <= registers:
                    best, soonest = place, cycle
            most = max(most, needed[place])
        item = pending.pop(best)
        growth = _growth(item, users)
        needed[: best + 1], live = [each + growth for each in needed[:best]], live + growth
        users.subtract(item.operands)
        core.issue(item)
        yield item


@lru_cache(maxsize=4096)
def scheduled(stages: tuple[Stage, ...], vectors: int, together: int, registers: int) -> Trip:
    """A trip over so many `vectors`, of which runs go `together`, with so many `registers` for their own values."""
    order, core, began = list(_ordered(list(_items(stages, vectors, together)), registers)), _Core(), 0
    # The second trip meets the units as the first has left them.
    for _ in range(2):
        began = core.cycle
        core.cycle += _BRANCH_CYCLES
        for item in order:
            core.issue(item)
    return Trip([(item.number, item.vector) for item in order], core.cycle - began)


def registers_needed(stages: Sequence[Stage], together: int) -> int:
    """At the least, for so many vectors that go together."""
    return max(_live_registers(list(_items(stages, together, together))), default=0)
