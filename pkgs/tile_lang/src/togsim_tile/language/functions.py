"""The functions that make and combine tiles."""

from togsim_ir.axis import Position
from togsim_target import DType
from togsim_tile.graph import Iota
from togsim_tile.language import values
from togsim_tile.language.loops import Span, as_shape, entries
from togsim_tile.language.promotion import as_dtype, as_number, natural_type
from togsim_tile.language.recording import make
from togsim_tile.language.tile import Accumulator, Tile, TileLike, apply
from togsim_tile.shapes import Length, size_of
from togsim_tile.table import OPS

type ShapeLike = Span | Length | tuple[Span | Length, ...] | list[Span | Length]


def accumulator(shape: ShapeLike, dtype: DType = DType.F32, init: TileLike = 0) -> Accumulator:
    """A tile that loops may update. It starts as `init`."""
    return Accumulator(as_shape(shape), as_dtype(dtype), init)


def full(shape: ShapeLike, value: float, dtype: DType | None = None) -> Tile:
    """A tile of one number. A float is f32 by default, and a whole number i32."""
    number = as_number(value)
    return Tile(values.constant(number, natural_type(number) if dtype is None else as_dtype(dtype), as_shape(shape)))


def iota(shape: ShapeLike, axis: int = -1, dtype: DType = DType.I32) -> Tile:
    """Each element's position along an axis: in the whole tensor where that axis is a span, and from 0 otherwise."""
    lengths = as_shape(shape)
    axis = values.axis_of(axis, len(lengths))
    entry = entries(shape)[axis]
    start = entry.start + entry.shift if isinstance(entry, Span) else Position()
    counted_in = DType.I32 if max(map(abs, start.range)) + size_of(lengths[axis]) < 1 << 31 else DType.I64
    return Tile(values.cast(make(Iota, shape=lengths, dtype=counted_in, axis=axis, start=start), as_dtype(dtype)))


def where(mask: TileLike, a: TileLike, b: TileLike) -> Tile:
    return apply(OPS["where"], mask, a, b)


def maximum(a: TileLike, b: TileLike) -> Tile:
    """A NaN wins."""
    return apply(OPS["maximum"], a, b)


def minimum(a: TileLike, b: TileLike) -> Tile:
    """A NaN wins."""
    return apply(OPS["minimum"], a, b)


def exp(a: TileLike) -> Tile:
    return apply(OPS["exp"], a)


def log(a: TileLike) -> Tile:
    return apply(OPS["log"], a)


def sqrt(a: TileLike) -> Tile:
    return apply(OPS["sqrt"], a)


def rsqrt(a: TileLike) -> Tile:
    return apply(OPS["rsqrt"], a)


def sin(a: TileLike) -> Tile:
    return apply(OPS["sin"], a)


def cos(a: TileLike) -> Tile:
    return apply(OPS["cos"], a)


def tanh(a: TileLike) -> Tile:
    return apply(OPS["tanh"], a)


def erf(a: TileLike) -> Tile:
    return apply(OPS["erf"], a)
