"""How the DMA engine reaches the elements of one load or store."""

from collections.abc import Mapping
from functools import lru_cache, partial, reduce

from attrs import evolve, frozen

from togsim_graph_ir import Apply, Box, Dim, Expr, Guard, Index, Load, apply, const, intern, linear, value_of
from togsim_target import DType

# The descriptor's field for it has 16 bits.
_LARGEST_OFFSET_STRIDE = 0xFFFF


@frozen
class Addressing:
    """An affine walk within a box, plus `offsets` times `offset_stride` if the index needs an offset tile."""

    strides: Mapping[Dim, int]
    constant: int
    box: Box
    offsets: Expr | None = None
    offset_stride: int = 1


def _stays_inside(index: Index, box: Box, elements: int) -> bool:
    ends = [(box.get(dim, (0, dim.extent)), factor) for dim, factor in index.terms]
    reaches = [(low * factor, (high - 1) * factor) for (low, high), factor in ends]
    return index.constant + sum(map(min, reaches)) >= 0 and index.constant + sum(map(max, reaches)) < elements


@lru_cache(maxsize=1024)
def addressing(index: Index, guard: Expr, elements: int) -> Addressing:
    """`elements` is the size of the DRAM buffer, outside which nothing may be read even where the guard is false."""
    split = Guard.of(guard)
    if split.rest and not (index.is_affine and _stays_inside(index, split.box, elements)):
        safe = apply("where", reduce(partial(apply, "and"), split.rest), index, const(0, DType.I64))
        return Addressing({}, 0, split.box, safe)
    direct = Addressing(dict(index.terms), index.constant, split.box)
    if index.is_affine:
        return direct
    if len(index.operands) == 1 and 0 < index.factors[0] <= _LARGEST_OFFSET_STRIDE:
        return evolve(direct, offsets=index.operands[0], offset_stride=index.factors[0])
    return evolve(direct, offsets=linear(zip(index.operands, index.factors, strict=True)))


def fill_for_select(node: Expr) -> Expr:
    """Padding around a bare load is the DMA's fill. Anything else keeps its select."""
    match node:
        case Apply(primitive="where", operands=(guard, Load(fill=None) as load, other)) if guard is load.guard:
            fill = value_of(other)
            exact = load.stored is load.dtype or (fill in (0, *load.dtype.limits) and not load.stored.is_float8)
            if fill is not None and exact and not Guard.of(guard).rest:
                return intern(evolve(load, fill=fill))
    return node
