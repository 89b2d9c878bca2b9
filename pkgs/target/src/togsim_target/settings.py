"""What every group of settings shares: the ranges of their values, and their flat form."""

import math
from typing import Annotated, Any

from attrs import asdict, field, fields, frozen


@frozen
class Range:
    """Inclusive limits of a numeric setting."""

    low: float
    high: float
    power_of_two: bool = False


Count = Annotated[int, Range(1, 1024)]
Cycles = Annotated[int, Range(0, 1_000_000)]
Latency = Annotated[int, Range(1, 1_000_000)]
Megahertz = Annotated[float, Range(1, 100_000)]
Bandwidth = Annotated[float, Range(0, 1e9)]
Banks = Annotated[int, Range(1, 16, power_of_two=True)]
Period = Annotated[int, Range(0, math.inf)]


@frozen(kw_only=True, slots=False)
class Settings:
    """Some of a target's flat keys. `name` labels error messages, and is no part of the value."""

    name: str = field(eq=False)

    def only[S: Settings](self, kind: type[S]) -> S:
        """The settings of that group and no others. A cached step is given these, so it can read nothing else."""
        return kind(**{each.name: getattr(self, each.name) for each in fields(kind)})

    def to_dict(self) -> dict[str, Any]:
        """Every setting as plain JSON or YAML data. That of a whole target loads again to an equal target."""
        return {key: _plain(key, value) for key, value in asdict(self, recurse=False).items()}


def _plain(key: str, value: object) -> object:
    if not isinstance(value, tuple):
        return value
    return dict(value) if key in ("partition", "sa_macs_per_cell") else list(value)
