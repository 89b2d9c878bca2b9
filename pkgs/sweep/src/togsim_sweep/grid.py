"""The points of a grid."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Self

from attrs import fields_dict, frozen

from togsim_target import Error, Target, suggestion

MOST_POINTS = 100_000

type Settings = Mapping[str, Any]


@frozen
class Axis:
    """One setting, or several that move together, and the values at each step. A step may leave a setting out."""

    keys: tuple[str, ...]
    steps: Sequence[Settings]


@frozen
class Grid:
    """Its points come as nested loops would meet them, with the first axis outermost."""

    axes: tuple[Axis, ...]

    @classmethod
    def checked(cls, grid: object, points: object = None) -> Self:
        """`grid` maps a setting, or a tuple of them, to a list. Each of `points` is crossed with all of that.

        A value may be wrong, which spoils its points alone. A wrong key would spoil them all.
        """
        if not isinstance(grid, Mapping):
            raise Error(f"a grid maps settings to lists, as in {{'dram_channels': [8, 16]}}; got {grid!r:.80}")
        groups = [(key if isinstance(key, tuple) and key else (key,), values) for key, values in grid.items()]
        listed = [] if points is None else [_listed(points)]
        keys = [*(key for axis in listed for key in axis.keys), *(key for keys, _ in groups for key in keys)]
        for key, count in Counter(keys).items():
            if key not in fields_dict(Target):
                raise Error(f"the grid has the unknown setting {key!r}.{suggestion(str(key), fields_dict(Target))}")
            if count > 1:
                raise Error(f"{key} is given twice; list all its values in one place")
        for names, values in groups:
            if not _is_list(values):
                raise Error(
                    f"the grid's {', '.join(names)} must be a list of at least one value, and is {values!r:.80}"
                )
        if max((len(values) for _, values in groups), default=0) > MOST_POINTS:
            require_few_points(math.prod(len(values) for _, values in groups))
        return cls((*listed, *(_axis(names, values) for names, values in groups)))

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(key for axis in self.axes for key in axis.keys)

    @property
    def size(self) -> int:
        return math.prod(len(axis.steps) for axis in self.axes)

    def point(self, steps: Sequence[int]) -> Settings:
        """The settings at that step of each axis."""
        return {key: value for axis, at in zip(self.axes, steps, strict=True) for key, value in axis.steps[at].items()}

    def __iter__(self) -> Iterator[Settings]:
        return map(self.point, itertools.product(*(range(len(axis.steps)) for axis in self.axes)))


def require_few_points(count: int) -> None:
    if count > MOST_POINTS:
        raise Error(
            f"the grid has {count:,} points, and a sweep takes at most {MOST_POINTS:,}; use fewer values, or search "
            "them with `togsim explore`"
        )


def read_value(word: str) -> Any:
    """A number if it is written as one, so that rows hold numbers. A setting reads any other text itself."""
    if re.fullmatch(r"-?\d{1,18}(\.\d+)?", word):
        return float(word) if "." in word else int(word)
    return word


def _is_list(values: Any) -> bool:
    return isinstance(values, Collection) and not isinstance(values, str | bytes | Mapping) and len(values) > 0


def _axis(keys: tuple[str, ...], values: Any) -> Axis:
    """Settings that move together have a value each at a step, or share one."""
    steps = []
    for step in values.tolist() if hasattr(values, "tolist") else values:
        parts = step if len(keys) > 1 and isinstance(step, tuple | list) else [step] * len(keys)
        if len(parts) != len(keys):
            raise Error(f"{', '.join(keys)} move together, so each step needs {len(keys)} values or one: {step!r:.80}")
        steps.append(dict(zip(keys, parts, strict=True)))
    return Axis(keys, steps)


def _listed(points: Any) -> Axis:
    if not _is_list(points) or not all(isinstance(point, Mapping) for point in points):
        raise Error(f"points must be a list of at least one dict, as in [{{'dram_channels': 8}}]; got {points!r:.80}")
    return Axis(tuple(dict.fromkeys(key for point in points for key in point)), [dict(point) for point in points])
