"""One measured ratio, and its goal."""

import math

from attrs import frozen


@frozen
class Row:
    """`over` divided by `under` should lie from `low` to `high`."""

    what: str
    workload: str
    over: float
    under: float
    low: float = 0
    high: float = math.inf
    unit: str = "s"

    @property
    def met(self) -> bool:
        return self.low <= self.over / self.under <= self.high
