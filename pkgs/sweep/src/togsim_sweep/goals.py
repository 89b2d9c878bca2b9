"""What a search is after: figures to make small or large, and limits on others."""

import operator
import re
from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import frozen

from togsim_sweep.point import Figures
from togsim_target import Error, suggestion

FIGURES = (
    "time_ns",
    "energy_j",
    "area_mm2",
    "power_w",
    "cycles",
    "dram_read_bytes",
    "dram_write_bytes",
    "peak_dram_bytes",
    "array_utilisation",
    "vector_utilisation",
    "dram_utilisation",
)
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_LIMIT = re.compile(r"\s*(\w+)\s*([<>]=?)\s*(\+?(?:\d{1,30}\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?)\s*", re.ASCII)
# A figure that equals a strict limit breaks it by this much.
_LEAST_EXCESS = 1e-12


@frozen
class Limit:
    figure: str
    comparison: str
    value: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _LIMIT.fullmatch(text)):
            raise Error(
                f"the limit {text!r:.80} must be a figure, one of <= >= < >, and a number, as in 'area_mm2<=100'"
            )
        return cls(_figure(match[1]), match[2], float(match[3]))

    def excess(self, figures: Figures) -> float:
        """By how much the limit is broken, as a share of its value; 0 if it is met."""
        if _COMPARISONS[self.comparison](figures[self.figure], self.value):
            return 0
        return max(float(abs(figures[self.figure] - self.value)) / (self.value or 1), _LEAST_EXCESS)

    def __str__(self) -> str:
        return f"{self.figure}{self.comparison}{self.value:.12g}"


@frozen
class Goals:
    minimised: tuple[str, ...]
    maximised: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()

    @classmethod
    def parse(cls, minimise: Sequence[str], maximise: Sequence[str], limits: Sequence[str]) -> Self:
        goals = cls(tuple(map(_figure, minimise)), tuple(map(_figure, maximise)), tuple(map(Limit.parse, limits)))
        if not goals.objectives:
            raise Error(f"a search needs a figure to minimise or maximise, of {', '.join(FIGURES)}")
        for figure, count in Counter(goals.objectives).items():
            if count > 1:
                raise Error(f"{figure} is an objective twice; keep one")
        return goals

    @property
    def objectives(self) -> tuple[str, ...]:
        return (*self.minimised, *self.maximised)

    def costs(self, figures: Figures) -> list[float]:
        """The objectives, signed so that less is better."""
        return [*(figures[name] for name in self.minimised), *(-figures[name] for name in self.maximised)]

    def broken(self, figures: Figures) -> list[str]:
        return [str(limit) for limit in self.limits if limit.excess(figures)]

    def front(self, points: Sequence[Figures]) -> set[int]:
        """The numbers of the points within the limits that no other such point dominates."""
        numbers = [at for at, figures in enumerate(points) if "error" not in figures and not self.broken(figures)]
        costs = np.array([self.costs(points[number]) for number in numbers])
        return {
            number
            for number, own in zip(numbers, costs, strict=True)
            if not ((costs <= own).all(axis=1) & (costs < own).any(axis=1)).any()
        }


def _figure(name: str) -> str:
    if (figure := name.strip().lower()) not in FIGURES:
        raise Error(f"there is no figure {name!r:.60}.{suggestion(name, FIGURES)} A row has {', '.join(FIGURES)}")
    return figure
