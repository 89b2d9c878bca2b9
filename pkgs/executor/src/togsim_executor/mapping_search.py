"""Improves on the heuristic's mapping by timing others."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

from attrs import define, field

from togsim_codegen import Choice, Pins, Space, best_of, searches
from togsim_target import CompilerTarget, Error


@define
class Tuner:
    """For one kernel. `time_of` runs the timing engine, and none starts after `deadline` on the monotonic clock."""

    spaces: Sequence[Space]
    target: CompilerTarget
    spad_bytes: int
    time_of: Callable[[Choice], int]
    deadline: float
    out_of_time: bool = False
    _timed: dict[frozenset[tuple[str, int]], tuple[int, Choice]] = field(factory=dict)

    def best(self, heuristic: Choice) -> Choice:
        """Times the best few by the estimate, then climbs from the fastest so far, one parameter at a time."""
        every = searches(self.spaces, {}, self.target, self.spad_bytes)
        runners_up = sorted((search.best() for search in every), key=lambda choice: choice.cycles)
        runners_up += sorted((choice for search in every for choice in search.tried), key=lambda choice: choice.cycles)
        self._time_first([heuristic])
        for _ in range(self.target.codegen_autotune_template_topk):
            self._time_first(runners_up)
        for _ in range(self.target.codegen_autotune_max_retry):
            if not self._time_first(sorted(self._neighbours(self._fastest(heuristic)), key=lambda each: each.cycles)):
                break
        return self._fastest(heuristic)

    def _fastest(self, fallback: Choice) -> Choice:
        return min(self._timed.values(), key=lambda pair: pair[0], default=(0, fallback))[1]

    def _time_first(self, choices: Sequence[Choice]) -> bool:
        for choice in choices:
            key = frozenset(choice.mapping.items())
            if key not in self._timed and math.isfinite(choice.cycles):
                self.out_of_time = time.monotonic() >= self.deadline
                if not self.out_of_time:
                    self._timed[key] = self.time_of(choice), choice
                return not self.out_of_time
        return False

    def _changes(self, mapping: Pins) -> Iterator[Pins]:
        yield {"BUFFERS": 3 - mapping["BUFFERS"]}
        yield {"CORES": max(1, mapping["CORES"] // 2)}
        for space in self.spaces:
            differences = sum(mapping[name] != value for name, value in space.fixed.items())
            if differences == 1:
                yield space.fixed
            for name, parameter in space.parameters.items() if differences == 0 else ():
                smaller = [option for option in parameter.options if option < mapping[name]]
                larger = [option for option in parameter.options if option > mapping[name]]
                yield from ({name: option} for option in smaller[-1:] + larger[:1])

    def _neighbours(self, choice: Choice) -> Iterator[Choice]:
        for change in self._changes(choice.mapping):
            try:
                yield best_of(searches(self.spaces, {**choice.mapping, **change}, self.target, self.spad_bytes))
            except Error:
                # Another vector width, say, that these tiles are no multiple of.
                continue
