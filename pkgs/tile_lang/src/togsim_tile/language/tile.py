"""Tiles and accumulators, with Python's operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from togsim_target import DType, Number
from togsim_tile.definition import Op
from togsim_tile.graph import Cell, Node, Read, Write
from togsim_tile.language import values
from togsim_tile.language.loops import entries
from togsim_tile.language.promotion import as_dtype, as_number
from togsim_tile.language.recording import make, refusal
from togsim_tile.shapes import Shape, describe
from togsim_tile.table import OPS
from togsim_tile.unknown import unknown_op

type TileLike = Tile | Number


def value_of(operand: object) -> values.Value:
    return operand.node() if isinstance(operand, Tile) else as_number(operand)


def apply(op: Op, *operands: object) -> Tile:
    return Tile(values.apply(op, *map(value_of, operands)))


def _unary(name: str) -> Callable[[Tile], Tile]:
    return lambda self: apply(OPS[name], self)


def _binary(name: str) -> Callable[[Tile, Any], Tile]:
    return lambda self, other: apply(OPS[name], self, other)


def _both_ways(name: str) -> tuple[Callable[[Tile, TileLike], Tile], Callable[[Tile, TileLike], Tile]]:
    return _binary(name), lambda self, other: apply(OPS[name], other, self)


def spelled_out(index: object, rank: int) -> list[Any]:
    """An index's entries, with a `:` for each axis that it leaves out."""
    given = list(entries(index)) if isinstance(index, tuple) else [index]
    dots = [place for place, entry in enumerate(given) if entry is Ellipsis]
    missing = rank - sum(entry is not None and entry is not Ellipsis for entry in given)
    if missing < 0 or len(dots) > 1:
        raise refusal(f"this index has {rank - missing} entries and {len(dots)} `...`, for {rank} axes")
    place = dots[0] if dots else len(given)
    return [*given[:place], *[slice(None)] * missing, *given[place + 1 :]]


def _is_colon(entry: object) -> bool:
    return isinstance(entry, slice) and all(part is None for part in (entry.start, entry.stop, entry.step))


class Tile:
    """A value in the scratchpad. No op changes it, and none sees its padding."""

    # NumPy's scalars then leave their operators to ours.
    __array_ufunc__ = None

    def __init__(self, node: Node) -> None:
        self._made: Node | Cell = node

    def node(self) -> Node:
        if isinstance(self._made, Cell):
            return make(Read, shape=self.shape, dtype=self.dtype, cell=self._made)
        return self._made

    @property
    def shape(self) -> Shape:
        """Its valid lengths, which `full` and `accumulator` take."""
        return self._made.shape

    @property
    def dtype(self) -> DType:
        return self._made.dtype

    @property
    def T(self) -> Tile:
        """The last two axes, swapped."""
        axes = list(range(len(self.shape)))
        return Tile(values.view(self.node(), axes[:-2] + axes[-2:][::-1]))

    def astype(self, dtype: DType) -> Tile:
        """Converts as PyTorch does: floats truncate towards zero, and integers wrap."""
        return Tile(values.cast(self.node(), as_dtype(dtype)))

    def sum(self, axis: int | None = None, keepdim: bool = False) -> Tile:
        return Tile(values.reduce(OPS["sum"], self.node(), axis, keepdim))

    def max(self, axis: int | None = None, keepdim: bool = False) -> Tile:
        return Tile(values.reduce(OPS["max"], self.node(), axis, keepdim))

    def min(self, axis: int | None = None, keepdim: bool = False) -> Tile:
        return Tile(values.reduce(OPS["min"], self.node(), axis, keepdim))

    def __getitem__(self, index: object) -> Tile:
        given, axes = spelled_out(index, len(self.shape)), iter(range(len(self.shape)))
        if not all(entry is None or _is_colon(entry) for entry in given):
            raise refusal("a tile takes only `:`, `...` and None as an index; index the tensor for a part of it")
        return Tile(values.view(self.node(), [None if entry is None else next(axes) for entry in given]))

    def __setitem__(self, index: object, value: TileLike) -> None:
        raise refusal("a tile never changes; use tl.where for a new one, or a tl.accumulator")

    def __matmul__(self, other: Tile) -> Tile:
        if not isinstance(other, Tile):
            raise refusal(f"a factor must be a tile, and this is a {type(other).__name__}; indexing a tensor loads one")
        return Tile(values.product(self.node(), other.node()))

    def __bool__(self) -> bool:
        raise refusal(
            "a tile has no value while the kernel is compiled, so Python cannot test it; use tl.where, & or |"
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({describe(self.shape)}, {self.dtype.value})"

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("sub")
    __mul__, __rmul__ = _both_ways("mul")
    __truediv__, __rtruediv__ = _both_ways("div")
    __floordiv__, __rfloordiv__ = _both_ways("floordiv")
    __mod__, __rmod__ = _both_ways("rem")
    __pow__, __rpow__ = _both_ways("pow")
    __and__, __rand__ = _both_ways("and")
    __or__, __ror__ = _both_ways("or")
    __xor__, __rxor__ = _both_ways("xor")
    __lshift__, __rlshift__ = _both_ways("shl")
    __rshift__, __rrshift__ = _both_ways("shr")
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __eq__, __ne__ = _binary("eq"), _binary("ne")  # type: ignore[assignment]
    __neg__, __abs__, __invert__ = _unary("neg"), _unary("abs"), _unary("not")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            raise unknown_op("tile.", name, dir(type(self)))


def _in_place(name: str) -> Callable[[Accumulator, TileLike], Accumulator]:
    return lambda self, other: self._update(apply(OPS[name], self, other))


class Accumulator(Tile):
    """A tile that a loop may update, with `+=` and the like or with `acc[...] = value`."""

    def __init__(self, shape: Shape, dtype: DType, start: TileLike) -> None:
        self._made = self._cell = make(Cell, shape=shape, dtype=dtype)
        self._update(start)

    def __setitem__(self, index: object, value: TileLike) -> None:
        if not all(map(_is_colon, spelled_out(index, len(self.shape)))):
            raise refusal("an accumulator is assigned whole, as in `acc[...] = value`; use tl.where to keep a part")
        self._update(value)

    def _update(self, value: TileLike) -> Self:
        if isinstance(value, Tile) and value.dtype.is_float and not self.dtype.is_float:
            raise refusal(
                f"this puts {value.dtype.value} into an accumulator of {self.dtype.value}; make it tl.f32, or cast the "
                "value with .astype"
            )
        make(Write, cell=self._cell, operands=(values.fitted(value_of(value), self.shape, self.dtype),))
        return self

    __iadd__, __isub__, __imul__ = _in_place("add"), _in_place("sub"), _in_place("mul")
    __itruediv__, __ifloordiv__, __imod__ = _in_place("div"), _in_place("floordiv"), _in_place("rem")
    __iand__, __ior__, __ixor__ = _in_place("and"), _in_place("or"), _in_place("xor")
    __ilshift__, __irshift__ = _in_place("shl"), _in_place("shr")
