"""Finds a block that repeats in a sequence of steps, and repeats it further. The steps may be ops or launches."""

from collections.abc import Hashable, Iterator, Mapping, Sequence

from attrs import frozen

# What a step does, and the names of the values that it touches.
type Step = tuple[Hashable, tuple[str, ...]]


@frozen
class Period:
    """The `length` steps before `end` repeat those before them.

    `born` maps each value that they are the first to name to its counterpart in the block before. `carried` maps each
    value that they take over from that block to its counterpart among their own.
    """

    end: int
    length: int
    born: Mapping[str, str]
    carried: Mapping[str, str]

    def renamed(self, name: str, copy: int) -> str:
        """What a copy of the block calls a value. Copy 0 is the block itself."""
        if copy and name in self.carried:
            name, copy = self.carried[name], copy - 1
        return f"{name}_again{copy}" if copy and name in self.born else name

    def stretched(self, steps: int, copies: int) -> Iterator[tuple[int, int]]:
        """The sequence with more copies of the block: the index of each step's original, and whose names it uses."""
        yield from ((index, 0) for index in range(self.end))
        yield from ((index, copy) for copy in range(1, copies + 1) for index in range(self.end - self.length, self.end))
        yield from ((index, copies) for index in range(self.end, steps))


def periods(steps: Sequence[Step], length: int) -> Iterator[Period]:
    """Each place where a block of that length does to its own values just what the block before did to its own."""
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for index, (_, names) in enumerate(steps):
        for name in names:
            first.setdefault(name, index)
            last[name] = index
    alike = 0
    for end in range(length + 1, len(steps) + 1):
        alike = alike + 1 if steps[end - 1][0] == steps[end - 1 - length][0] else 0
        if alike >= length and (period := _period(steps, end, length, first, last)):
            yield period


def _period(
    steps: Sequence[Step], end: int, length: int, first: Mapping[str, int], last: Mapping[str, int]
) -> Period | None:
    middle, start = end - length, end - 2 * length
    pairs = {
        pair
        for (_, earlier), (_, later) in zip(steps[start:middle], steps[middle:end], strict=True)
        for pair in zip(earlier, later, strict=True)
    }
    successor = dict(pairs)
    if not len(pairs) == len(successor) == len(set(successor.values())):
        return None
    born = {new: old for old, new in pairs if first[new] >= middle}
    carried = {}
    for old, new in pairs:
        if new in born:
            # Whatever comes after the blocks and uses a value of each would grow with their number.
            if first[old] < start or last[old] >= end:
                return None
        elif new != old:
            if successor.get(new) not in born:
                return None
            carried[new] = successor[new]
    return Period(end, length, born, carried)


def numbered(steps: Sequence[Step]) -> list[Step]:
    """The steps with their values named in order of appearance, so that equal work is equal."""
    numbers: dict[str, str] = {}
    return [(kind, tuple(numbers.setdefault(name, str(len(numbers))) for name in names)) for kind, names in steps]
