"""List scheduling of a run of vectors within the free registers.

Later vectors' instructions fill the cycles in which earlier ones wait. As soon as the work in flight repeats, the
instructions since then are the steady state.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from togsim_cost_model.schedule import Schedule
from togsim_cost_model.stages import Core, Item, Stage, growth, items_of, peaks, ready_cycle, use_counts

# A stage moves ahead of at most so many others.
_WINDOW = 64
# If the work in flight has not repeated after so many groups of vectors, some start and end together on each trip.
_MOST_GROUPS, _UNROLLED_GROUPS = 14, 4


def _ordered(items: Sequence[Item], groups: int, registers: int) -> Iterator[int]:
    """Whatever can start soonest comes next, provided that all that it overtakes still has its registers."""
    size, core, issued, live = len(items), Core(), dict[int, int](), 0
    pending, needed, uses = list(range(groups * size)), peaks(items, range(size)) * groups, use_counts(items) * groups
    # When the operands are ready, for the items that may be issued.
    ready: dict[int, int] = {}
    followers: list[list[int]] = [[] for _ in items]
    for place, item in enumerate(items):
        for back in set(item.after):
            followers[(place - back) % size].append(back)
    blocking = [sum(back <= number for back in set(items[number % size].after)) for number in pending[:size]]
    blocking += [len(set(item.after)) for item in items] * groups
    ready |= {number: 0 for number in pending if not blocking[number]}
    while pending:
        best, soonest = 0, core.start(items[pending[0] % size].stage, ready[pending[0]])
        for place in range(1, min(len(pending), _WINDOW) if soonest > core.cycle else 0):
            if ready.get(number := pending[place], soonest) >= soonest:
                continue
            stage = items[number % size].stage
            if (cycle := core.start(stage, ready[number])) < soonest:
                more = growth(items, number, uses)
                fits = more <= 0 or max(live, *needed[:place]) + more <= registers
                if fits and not (stage.converts and live + stage.registers > registers):
                    best, soonest = place, cycle
                    if soonest == core.cycle:
                        break
        number = pending.pop(best)
        item, more = items[number % size], growth(items, number, uses)
        needed[: best + 1], live = [each + more for each in needed[:best]], live + more
        issued[number] = core.issue(item.stage, ready[number])
        for back in item.operands:
            uses[number - back] -= 1
        for follower in (number + ahead for ahead in followers[number % size]):
            blocking[follower] -= 1
            if not blocking[follower]:
                ready[follower] = ready_cycle(items[follower % size], follower, issued)
        yield number


@lru_cache(maxsize=4096)
def unrolled(stages: tuple[Stage, ...], together: int, registers: int, groups: int = 1) -> Schedule:
    """So many groups of vectors are done before the next are begun. Their values may take so many `registers`."""
    items = items_of(stages, together)
    return Schedule(items, together, (), list(_ordered(items, groups, registers)))


@lru_cache(maxsize=4096)
def overlapped(stages: tuple[Stage, ...], together: int, registers: int) -> Schedule:
    """Each group of vectors is begun while earlier ones are in flight."""
    items, order, done, ahead = items_of(stages, together), list[int](), 0, set[int]()
    size, seen = len(items), dict[frozenset[int], int]()
    for number in _ordered(items, _MOST_GROUPS + -(-_WINDOW // size), registers):
        order.append(number)
        ahead.add(number)
        before = done // size
        while done in ahead:
            ahead.remove(done)
            done += 1
        if (groups := done // size) > _MOST_GROUPS:
            break
        if groups > before:
            in_flight = frozenset([*range(done % size), *(each - groups * size for each in ahead)])
            if (start := seen.setdefault(in_flight, len(order))) < len(order):
                return _shortened(Schedule(items, together, order[:start], order[start:]))
    return unrolled(stages, together, registers, _UNROLLED_GROUPS)


def _shortened(schedule: Schedule) -> Schedule:
    """The steady state begins as early as it can, since the first repeat may not have been seen."""
    prologue, steady = list(schedule.prologue), list(schedule.steady)
    while prologue and prologue[-1] == steady[-1] - len(steady):
        steady = [prologue.pop(), *steady[:-1]]
    return Schedule(schedule.items, schedule.together, prologue, steady)
