"""Finds where a block of items repeats in a sequence."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from attrs import frozen

_LENGTHS_TRIED = 64


@frozen
class Run:
    """From `start` on, a block of `length` items occurs `repeats` times."""

    start: int
    length: int
    repeats: int


def find_runs(items: Sequence[Hashable], least_repeats: int) -> Iterator[Run]:
    """Covers the sequence in order with runs. Whatever repeats less often than `least_repeats` is in a run of one."""
    numbers: dict[Hashable, int] = {}
    kinds = [numbers.setdefault(item, len(numbers)) for item in items]
    later: defaultdict[int, list[int]] = defaultdict(list)
    for index in reversed(range(len(kinds))):
        later[kinds[index]].append(index)
    covered = start = 0
    while start < len(kinds):
        places = later[kinds[start]]
        while places and places[-1] <= start:
            places.pop()
        runs = (_run_at(kinds, start, place - start) for place in places[: -_LENGTHS_TRIED - 1 : -1])
        best = max(runs, key=lambda run: run.length * (run.repeats - least_repeats + 1), default=None)
        if best is None or best.repeats < least_repeats:
            start += 1
            continue
        if covered < start:
            yield Run(covered, start - covered, 1)
        yield best
        covered = start = start + best.length * best.repeats
    if covered < start:
        yield Run(covered, start - covered, 1)


def _run_at(kinds: Sequence[int], start: int, length: int) -> Run:
    end = next((at for at in range(start + length, len(kinds)) if kinds[at] != kinds[at - length]), len(kinds))
    return Run(start, length, (end - start) // length)
