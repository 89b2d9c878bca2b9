"""The order of a vector loop's instructions, as a software pipeline, and an estimate of its cycles."""

from collections.abc import Sequence
from functools import cached_property
from itertools import count, takewhile

from attrs import frozen

from togsim_cost_model.stages import Core, Item, peaks, ready_cycle

# Each is a stage's number and its vector's. A shared stage has that of the first vector that shares it.
type Order = Sequence[tuple[int, int]]


@frozen(slots=False)
class Schedule:
    """Items are numbered on from group to group. After the `prologue`, the `steady` ones repeat, `period` groups on."""

    items: Sequence[Item]
    together: int
    prologue: Sequence[int]
    steady: Sequence[int]

    @property
    def period(self) -> int:
        return len(self.steady) // len(self.items)

    @cached_property
    def lead(self) -> int:
        """The groups that the first period has begun by its end, beyond its own number of them."""
        return max([*self.prologue, *self.steady]) // len(self.items) + 1 - self.period

    @property
    def registers(self) -> int:
        """The most that are in use at once."""
        return max(peaks(self.items, [*self.prologue, *self.periods(0, 1)]))

    @cached_property
    def longest_life(self) -> int:
        """The most periods from a value to its last use, rounded up."""
        numbers = [*self.prologue, *self.rest(0, self.lead + self.period)]
        places, size = {number: place for place, number in enumerate(numbers)}, len(self.items)
        lives = (places[each] - places[each - back] for each in numbers for back in self.items[each % size].operands)
        return -(-max(lives, default=1) // len(self.steady))

    def periods(self, first: int, end: int) -> list[int]:
        return [each + number * len(self.steady) for number in range(first, end) for each in self.steady]

    def rest(self, first: int, groups: int) -> list[int]:
        """From this period on, until so many groups are done."""
        least, last = min(self.steady), groups * len(self.items)
        begun = list(takewhile(lambda number: least + number * len(self.steady) < last, count(first)))
        return self.periods(first, first + len(begun))

    def order(self, numbers: Sequence[int], vectors: int) -> Order:
        """Of those among the items that so many vectors have."""
        places = (divmod(number, len(self.items)) for number in numbers)
        pairs = ((self.items[at].number, group * self.together + self.items[at].vector) for group, at in places)
        return [pair for pair in pairs if pair[1] < vectors]

    def _cycles(self, groups: int) -> int:
        core, issued, size = Core(), dict[int, int](), len(self.items)
        for number in (*self.prologue, *self.rest(0, groups)):
            if number < groups * size:
                item = self.items[number % size]
                issued[number] = core.issue(item.stage, ready_cycle(item, number, issued))
        return core.cycle

    @cached_property
    def _points(self) -> tuple[int, int, float]:
        """The cycles of one group, of the fewest that reach the steady state, and of each further one."""
        full = self._cycles(self.lead + self.period)
        return self._cycles(1), full, (self._cycles(self.lead + 2 * self.period) - full) / self.period

    @property
    def period_cycles(self) -> float:
        return self._points[2] * self.period

    def cycles(self, vectors: int) -> float:
        """Without any branches."""
        (one, full, each), groups, steady = self._points, max(1, vectors / self.together), self.lead + self.period
        return full + (groups - steady) * each if groups >= steady else one + (full - one) * (groups - 1) / (steady - 1)
