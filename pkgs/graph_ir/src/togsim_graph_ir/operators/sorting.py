"""A stable sort of any length, as a bitonic network over keys and their first places."""

from collections.abc import Sequence

from attrs import frozen

from togsim_graph_ir.algebra import apply, as_index, at_least_zero, cast, const, linear, template_result
from togsim_graph_ir.expr import Dim, Expr
from togsim_graph_ir.group import Group
from togsim_graph_ir.operators.workspace import Workspace
from togsim_graph_ir.templates import SortingNetwork
from togsim_graph_ir.view import View
from togsim_target import DType, Number

type Pair = tuple[View, View]

# An element is in two copies of its input, the working buffer and two copies of its output; and a little is spare.
_COPIES = 6


@frozen
class _Order:
    """As in PyTorch, NaN is the greatest key. Equal keys keep their order."""

    dtype: DType
    descending: bool

    @property
    def last_key(self) -> Number:
        least, greatest = self.dtype.limits
        return least if self.descending else float("nan") if self.dtype.is_float else greatest

    def _less(self, key: Expr, other: Expr) -> Expr:
        if not self.dtype.is_float:
            return apply("lt", key, other)
        return apply("and", apply("not", apply("ge", key, other)), apply("eq", key, key))

    def precedes(self, key: Expr, place: Expr, other_key: Expr, other_place: Expr) -> Expr:
        low, high = (other_key, key) if self.descending else (key, other_key)
        earlier = apply("and", apply("not", self._less(high, low)), apply("lt", place, other_place))
        return apply("or", self._less(low, high), earlier)


def _network(order: _Order, out: Pair, dims: Sequence[Dim], feeds: Sequence[Expr], block: int, levels: range) -> Group:
    types = (order.dtype, DType.I32)
    precedes = order.precedes(*(template_result((), dtype, number) for number, dtype in enumerate(2 * types)))
    work = SortingNetwork((dims[0], dims[2]), dims[1], block, levels, precedes, order.last_key)
    stores = tuple(out[number].store(dims, template_result(dims, dtype, number)) for number, dtype in enumerate(types))
    return Group(work.dims, (), stores, work, (("keys", feeds[0]), ("places", feeds[1])))


def _exchange(order: _Order, out: Pair, source: Pair, level: int, distance: int) -> Group:
    """One stage whose partners are too far apart for one tile: an ordinary pointwise kernel."""
    outer, length, inner = out[0].sizes
    run = 1 << level
    extents = (outer, max(1, length // (2 * run)), min(2, length // run), run // (2 * distance), distance, inner)
    row, pair, falling, step, within, n = dims = [Dim.fresh(extent) for extent in extents]
    low = linear([(pair, 2 * run), (falling, run), (step, 2 * distance), (within, 1)])
    sides = [(row, position, n) for position in (low, linear([(low, 1)], distance))]
    first, second = ([tensor.load(side) for tensor in source] for side in sides)
    stays = apply("xor", order.precedes(*first, *second), at_least_zero(linear([(falling, 1)], -1)))
    stores = tuple(
        tensor.store(side, apply("where", stays, own, other))
        for side, owns, others in zip(sides, (first, second), (second, first), strict=True)
        for tensor, own, other in zip(out, owns, others, strict=True)
    )
    return Group(tuple(dims), (), stores)


def sort(descending: bool, space: Workspace, keys: View, places: View, x: View) -> list[Group]:
    """Along the middle one of three axes."""
    outer, length, inner = x.sizes
    order = _Order(DType.U8 if x.dtype is DType.BOOL else x.dtype.computed_as, descending)
    levels = (length - 1).bit_length()
    room = (space.target.spad_bytes - space.target.stack_bytes) // (_COPIES * (order.dtype.bytes + DType.I64.bytes))
    block_levels = min(levels, max(room, 2).bit_length() - 1)
    sizes = x.sizes if block_levels == levels else (outer, 1 << levels, inner)

    def fresh() -> Pair:
        return space.temporary(order.dtype, sizes), space.temporary(DType.I32, sizes)

    dims = [Dim.fresh(size) for size in sizes]
    exists = at_least_zero(linear([(dims[1], -1)], length - 1))
    key = apply("where", exists, cast(x.load(dims, exists), order.dtype), const(order.last_key, order.dtype))
    state = (keys, places) if block_levels == levels else fresh()
    feeds = [key, cast(as_index(dims[1]), DType.I32)]
    groups = [_network(order, state, dims, feeds, 1 << block_levels, range(1, block_levels + 1))]
    if block_levels == levels:
        return groups
    for level in range(block_levels + 1, levels + 1):
        for stage in range(level - 1, block_levels - 1, -1):
            source, state = state, fresh()
            groups.append(_exchange(order, state, source, level, 1 << stage))
        feeds, state = [tensor.load(dims) for tensor in state], fresh()
        groups.append(_network(order, state, dims, feeds, 1 << block_levels, range(level, level + 1)))
    dims = [Dim.fresh(size) for size in x.sizes]
    stores = tuple(out.store(dims, last.load(dims)) for out, last in zip((keys, places), state, strict=True))
    return [*groups, Group(tuple(dims), (), stores)]
