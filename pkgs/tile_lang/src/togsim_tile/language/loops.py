"""Loops over tiles.

A loop's body runs twice while it is recorded, and must do the same both times. So whatever Python carries from one trip
to the next, and the machine code would not, is refused.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from numbers import Integral, Real
from typing import Any, overload

from attrs import evolve, frozen

from togsim_ir import Loop
from togsim_ir.axis import Position
from togsim_target import Error
from togsim_tile.graph import Repeat, Statement
from togsim_tile.language.recording import Block, current, refusal, user_frame, user_line
from togsim_tile.shapes import Length, Ragged, Shape


@frozen
class Span:
    """The positions of one tile along one axis. Adding a number shifts them."""

    start: Position
    size: int
    stop: int
    shift: int = 0

    @property
    def length(self) -> Length:
        _check_open(self.start)
        return Ragged(self.size, self.start, self.stop) if self.start.range[1] + self.size > self.stop else self.size

    def __add__(self, positions: int) -> Span:
        return evolve(self, shift=self.shift + whole(positions, "a span's shift", least=None))

    __radd__ = __add__

    def __sub__(self, positions: int) -> Span:
        return self + -whole(positions, "a span's shift", least=None)

    def __bool__(self) -> bool:
        raise refusal("a span differs from trip to trip, so Python cannot test it; use tl.where on tl.iota(span)")

    def __eq__(self, other: object) -> bool:
        return bool(self)


def _check_open(start: Position) -> None:
    if not all(current().is_open(loop) for loop, _ in start.terms):
        raise refusal("this uses a span of a loop over tiles that has ended; move it into that loop")


def whole(value: object, what: str, least: int | None) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or (least is not None and int(value) < least):
        raise refusal(f"{what} must be a whole number{'' if least is None else f' from {least}'}, and is {value!r:.60}")
    return int(value)


def entries(shape: object) -> tuple[Any, ...]:
    return tuple(shape) if isinstance(shape, tuple | list) else (shape,)


def as_shape(shape: object) -> Shape:
    """From spans, numbers, or another tile's `shape`."""
    lengths = [entry.length if isinstance(entry, Span) else entry for entry in entries(shape)]
    for length in lengths:
        if isinstance(length, Ragged):
            _check_open(length.start)
    return tuple(each if isinstance(each, Ragged) else whole(each, "a tile's length", least=1) for each in lengths)


def _cut(name: str, extent: object, block: object) -> tuple[Loop, Span]:
    step = whole(block, "a block", least=1)
    if isinstance(extent, Span):
        _check_open(extent.start)
        outer = extent
        if outer.start.terms and step < outer.size and outer.size % step:
            raise refusal(f"a block of {step} does not divide the span's {outer.size}; choose one that does")
    else:
        size = whole(extent, "an extent", least=0)
        outer = Span(Position(), size, size)
    loop = Loop(name, outer.size, max(1, min(step, outer.size)))
    return loop, evolve(outer, start=outer.start + loop if loop.trips > 1 else outer.start, size=loop.tile)


@overload
def tiles(extent: int | Span, block: int) -> Iterator[Span]: ...
@overload
def tiles(extent: Sequence[int | Span], block: int | Sequence[int]) -> Iterator[tuple[Span, ...]]: ...
def tiles(extent: object, block: object) -> Iterator[Span | tuple[Span, ...]]:
    """Loops over an extent, a span or a shape, a block at a time and the last axis fastest. Edge tiles are shorter."""
    record, source, frame = current(), user_line(), user_frame()
    extents = entries(extent)
    blocks = entries(block) if isinstance(block, tuple | list) else (block,) * len(extents)
    if len(blocks) != len(extents):
        raise refusal(
            f"there are {len(extents)} extents and {len(blocks)} blocks; give a block for each, or one number"
        )
    first = len(record.log)
    cuts = [_cut(f"i{first}_{axis}", *pair) for axis, pair in enumerate(zip(extents, blocks, strict=True))]
    loops, spans = tuple(loop for loop, _ in cuts), tuple(span for _, span in cuts)
    if any(loop.trips == 0 for loop in loops):
        return
    logs, numbers = [], []
    for _ in range(2):
        record.log[first:] = [f"{source}: {loops}"]
        trip = Block(source, loops)
        record.blocks.append(trip)
        yield spans if isinstance(extent, tuple | list) else spans[0]
        record.close(trip)
        logs.append(record.log[first:])
        numbers.append({name: repr(value) for name, value in frame.f_locals.items() if isinstance(value, Real)})
    _check_alike(source, logs, numbers)
    body: list[Statement] = trip.statements
    for loop in reversed(loops):
        if loop.trips > 1:
            body = [Repeat(number=first, source=source, loop=loop, body=body, end=len(record.log) - 1)]
    record.blocks[-1].statements += body
    record.log.append("end")


def _check_alike(source: str, logs: Sequence[Sequence[str]], numbers: Sequence[dict[str, str]]) -> None:
    advice = "Every trip runs the same code: use tl.iota(span) for a position, or a tl.accumulator for a running value"
    for name, value in numbers[0].items():
        if numbers[1].get(name) != value:
            raise Error(
                f"{source}: the Python number `{name}` changes from one trip of this loop to the next. {advice}"
            )
    for one, other in zip_longest(*logs):
        if one != other:
            line = (one or other).partition(": ")[0]
            raise Error(f"{line}: this differs from one trip of the loop at {source} to the next. {advice}")
