"""Max and average pooling."""

from collections.abc import Sequence
from functools import partial, reduce

from attrs import frozen

from togsim_graph_ir.algebra import apply, cast, const, linear, reduction
from togsim_graph_ir.expr import Dim, Expr
from togsim_graph_ir.group import Group
from togsim_graph_ir.operators.sliding import Sliding, longest_last, plain, position, stencil_inputs, window_load
from togsim_graph_ir.templates import Stencil, Window
from togsim_graph_ir.view import View
from togsim_target import DType, Number


@frozen
class _Pooled:
    """Each output's window, combined."""

    value: Expr
    dims: Sequence[Dim]
    spatial: Sequence[Window]
    reduced: tuple[Dim, ...] = ()
    stencil: Stencil | None = None

    def stored(self, out: View, value: Expr) -> list[Group]:
        parallel = self.stencil.dims if self.stencil else tuple(self.dims)
        return [Group(parallel, self.reduced, (out.store(self.dims, value),), self.stencil)]


def _pool(primitive: str, fill: Number, sliding: Sliding, out: View, x: View) -> _Pooled:
    dims, rank = [Dim.fresh(size) for size in out.sizes], sliding.rank
    *images, channel = leading = [plain(dim, stride) for dim, stride in zip(dims[:-rank], x.strides, strict=False)]
    spatial = sliding.windows(dims[-rank:], x.sizes[-rank:], x.strides[-rank:], [0] * rank)
    if sliding.unrolls:
        stencil = Stencil(x.operand, x.dtype, fill, channel, longest_last([*images, *spatial]))
        return _Pooled(reduce(partial(apply, primitive), stencil_inputs(stencil)), dims, spatial, stencil=stencil)
    filter_positions = tuple(Dim.fresh(count) for count in sliding.filter_size)
    rest = linear((window.dim, window.input_stride) for window in leading)
    value = reduction(
        primitive, window_load(x.operand, x.dtype, spatial, filter_positions, rest, fill), filter_positions
    )
    return _Pooled(value, dims, spatial, filter_positions)


def max_pool(sliding: Sliding, out: View, x: View) -> list[Group]:
    pooled = _pool("maximum", x.dtype.limits[0], sliding, out, x)
    return pooled.stored(out, pooled.value)


def _covered(window: Window, counts_padding: bool) -> Expr:
    """How many filter positions count. Those that only `ceil_mode` adds never do."""
    margin = window.padding if counts_padding else 0
    start, stop = position(window, const(0, DType.I64)), position(window, const(window.filter_size, DType.I64))
    first, limit = const(-margin, DType.I64), const(window.input_extent + margin, DType.I64)
    start_inside = apply("where", apply("ge", start, first), start, first)
    return apply("sub", apply("where", apply("le", stop, limit), stop, limit), start_inside)


def average_pool(sliding: Sliding, counts_padding: bool, divisor: int | None, out: View, x: View) -> list[Group]:
    pooled = _pool("add", 0, sliding, out, x)
    counts = [const(divisor, DType.I64)] if divisor else [_covered(each, counts_padding) for each in pooled.spatial]
    count = cast(reduce(partial(apply, "mul"), counts), pooled.value.dtype)
    return pooled.stored(out, apply("truediv" if x.dtype.is_float else "truncdiv", pooled.value, count))
