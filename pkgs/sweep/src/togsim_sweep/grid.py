"""The points of a grid."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Self

from attrs import fields_dict, frozen

from togsim_target import Error, Target, suggestion

MOST_POINTS = 100_000


@frozen
class Grid:
    """The values of some settings. Its points come as nested loops would meet them, with the first key outermost."""

    values: Mapping[str, Sequence[Any]]

    @classmethod
    def checked(cls, grid: object) -> Self:
        """A value may be wrong, which spoils its points alone. A wrong key would spoil them all."""
        if not isinstance(grid, Mapping):
            raise Error(f"a grid maps settings to lists, as in {{'dram_channels': [8, 16]}}; got {grid!r:.80}")
        for key, values in grid.items():
            if key not in fields_dict(Target):
                raise Error(f"the grid has the unknown setting {key!r}.{suggestion(str(key), fields_dict(Target))}")
            if isinstance(values, str | bytes | Mapping) or not isinstance(values, Collection) or not len(values):
                raise Error(f"the grid's {key} must be a list of at least one value, and is {values!r:.80}")
        if (size := math.prod(len(values) for values in grid.values())) > MOST_POINTS:
            raise Error(f"the grid has {size:,} points, and a sweep takes at most {MOST_POINTS:,}; use fewer values")
        return cls({key: values.tolist() if hasattr(values, "tolist") else [*values] for key, values in grid.items()})

    def __len__(self) -> int:
        return math.prod(map(len, self.values.values()))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each point's settings."""
        return (dict(zip(self.values, point, strict=True)) for point in itertools.product(*self.values.values()))
