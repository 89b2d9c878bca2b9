"""The lengths of a tile's axes. Each is a number, or follows the loops at the edge of a tensor."""

from collections.abc import Mapping
from typing import Any

from attrs import frozen

from togsim_ir import Loop
from togsim_ir.axis import Position


def position_at(position: Position, trips: Mapping[Loop, Any], zero: Any = 0) -> Any:
    """Its value on those trips of the loops, which may be numbers, arrays or scalars of the IR."""
    return sum((trips[loop] * (loop.tile * factor) for loop, factor in position.terms), zero + position.constant)


@frozen
class Ragged:
    """A length of `size`, or of what lies between `start` and `stop` if that is less."""

    size: int
    start: Position
    stop: int

    def __str__(self) -> str:
        return f"{self.size} of {self.stop}"


type Length = int | Ragged
type Shape = tuple[Length, ...]


def size_of(length: Length) -> int:
    """The most that it ever is."""
    return length if isinstance(length, int) else length.size


def long_axes(shape: Shape) -> list[int]:
    """All but the unit axes, which broadcast."""
    return [axis for axis, length in enumerate(shape) if length != 1]


def describe(shape: Shape) -> str:
    return f"({', '.join(map(str, shape))}{',' * (len(shape) == 1)})"


def broadcast(*shapes: Shape) -> Shape | None:
    """NumPy's rule; None if they disagree."""
    rank = max(map(len, shapes))
    columns = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)
    lengths = [{length for length in column if length != 1} or {1} for column in columns]
    return None if any(len(each) > 1 for each in lengths) else tuple(each.pop() for each in lengths)
