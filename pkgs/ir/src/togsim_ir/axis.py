"""One axis of a tile: where it sits in a tensor, and which part of it is valid."""

from __future__ import annotations

from functools import cached_property

import sympy
from attrs import field, frozen

from togsim_target import Error


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


@frozen(cache_hash=True)
class Loop:
    """Walks `extent` positions, `tile` at a time. Its variable is the first position of the current tile.

    The code for a `dynamic` loop must serve any other extent too.
    """

    name: str
    extent: int
    tile: int
    dynamic: bool = False

    @cached_property
    def moves(self) -> bool:
        return self.dynamic or self.trips > 1

    @cached_property
    def trips(self) -> int:
        return ceil_div(self.extent, self.tile)

    @property
    def symbol(self) -> sympy.Symbol:
        return sympy.Symbol(self.name)

    def __mul__(self, factor: int) -> Position:
        return Position(((self, factor),))

    def __add__(self, other: Position | Loop | int) -> Position:
        return self * 1 + other

    def __sub__(self, other: int) -> Position:
        return self * 1 - other


@frozen
class Position:
    """An affine function of loop variables, such as a convolution's `o * stride + k - pad`."""

    terms: tuple[tuple[Loop, int], ...] = ()
    constant: int = 0

    def __add__(self, other: Position | Loop | int) -> Position:
        if isinstance(other, int):
            return Position(self.terms, self.constant + other)
        other = other * 1 if isinstance(other, Loop) else other
        return Position(self.terms + other.terms, self.constant + other.constant)

    def __sub__(self, other: int) -> Position:
        return self + -other

    @property
    def range(self) -> tuple[int, int]:
        """The least and the greatest value over every trip."""
        reaches = [(loop.trips - 1) * loop.tile * factor for loop, factor in self.terms]
        return self.constant + sum(min(0, r) for r in reaches), self.constant + sum(max(0, r) for r in reaches)

    @property
    def expression(self) -> sympy.Expr:
        moving = (loop.symbol * factor for loop, factor in self.terms if loop.moves)
        return sympy.Add(self.constant, *moving)


@frozen
class Axis:
    """Coordinate c of the tile is position `loop + c * step`, and a position moves `dram_stride` elements.

    `valid` is the half-open range of positions that exist. It defaults to the loop's own range when `loop` is a plain
    Loop, and to every position otherwise.

    With a `divisor` or a `modulus`, the axis walks one digit of a plain Loop: it starts at `loop // divisor % modulus`.
    """

    size: int
    dram_stride: int | sympy.Expr
    loop: Loop | Position = field(factory=Position)
    step: int = 1
    valid: tuple[int, int] | None = None
    divisor: int = 1
    modulus: int = 0

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.loop, Loop | Position):
            name = self.loop if isinstance(self.loop, str) else "m"
            raise Error(
                f"an axis's loop is a Loop, or a sum of loops, and not {self.loop!r}. The clamp needs its extent: "
                f'write loop=Loop("{name}", extent=..., tile={self.size})'
            )
        if self.size < 1 or self.step == 0:
            raise Error(f"an axis needs a positive size and a step other than 0, not {self.size} and {self.step}")

    @cached_property
    def base(self) -> Position:
        return self.loop * 1 if isinstance(self.loop, Loop) else self.loop

    @property
    def start(self) -> sympy.Expr:
        """The position of coordinate 0, in the loop variables."""
        quotient = self.base.expression if self.divisor == 1 else sympy.floor(self.base.expression / self.divisor)
        return sympy.Mod(quotient, self.modulus) if self.modulus else quotient

    @property
    def valid_range(self) -> tuple[int, int] | None:
        if self.valid is None and isinstance(self.loop, Loop) and not self.modulus:
            return 0, ceil_div(self.loop.extent, self.divisor)
        return self.valid

    def clamp(self) -> tuple[sympy.Expr, sympy.Expr] | None:
        """The half-open range of valid coordinates, in the loop variables; None where that is always all of them."""
        if self.valid_range is None:
            return None
        start, stop = self.valid_range
        base, (least, greatest) = self.start, (end // self.divisor for end in self.base.range)
        if self.step < 0:
            # Mirrored, the axis runs forwards.
            base, least, greatest, start, stop = -base, -greatest, -least, 1 - stop, 1 - start
        step = abs(self.step)
        cuts_start, cuts_end = least < start, greatest + (self.size - 1) * step >= stop
        if not (cuts_start or cuts_end):
            return None

        def reaching(position: int) -> sympy.Expr:
            return position - base if step == 1 else sympy.ceiling((position - base) / sympy.Integer(step))

        low = _extreme(sympy.Max, 0, reaching(start)) if cuts_start else sympy.Integer(0)
        high = _extreme(sympy.Min, self.size, reaching(stop)) if cuts_end else sympy.Integer(self.size)
        return low, high


def _extreme(kind: type[sympy.Expr], bound: int, other: sympy.Expr) -> sympy.Expr:
    """Sympy would take long to find that it cannot compare a variable with the bound."""
    return kind(bound, other, evaluate=other.is_number)
