"""What one compute tile asks of a core. The pipeline model writes it and the timing engine reads it."""

from enum import IntEnum

from attrs import frozen


class ArrayPort(IntEnum):
    """The three queues between the vector unit and one systolic array, and the command that ends a block of sums."""

    WEIGHTS = 0
    INPUTS = 1
    RESULTS = 2
    DRAIN = 3


@frozen
class ArrayTraffic:
    """A run of pushes or pops on one port. Cycles count from the tile's start, with no array ever making it wait.

    The cells get through `rate` of these rows in a cycle, and add up each `planes` rows of inputs to one of results.
    """

    port: ArrayPort
    array: int
    slot: int
    rows: int
    first_cycle: int
    last_cycle: int
    rate: float = 1
    planes: int = 1


@frozen
class TileCost:
    """`cycles` runs from the first instruction's issue to the last result; `traffic` is in order of first issue.

    `events` counts what costs energy, by the names in docs/energy.md. `causes` divides the cycles by what held the
    next instruction up, and docs/report.md names those.
    """

    cycles: int
    traffic: tuple[ArrayTraffic, ...] = ()
    events: tuple[tuple[str, int], ...] = ()
    causes: tuple[tuple[str, int], ...] = ()
