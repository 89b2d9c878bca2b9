"""Matrix products and convolutions."""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from itertools import pairwise, product

from togsim_graph_ir.algebra import apply, const, linear, load, reduction, template_result
from togsim_graph_ir.expr import Dim, Expr
from togsim_graph_ir.group import Group
from togsim_graph_ir.operators.sliding import MOST_UNROLLED_TAPS, Sliding, plain, row_order, stencil_taps, tap_load
from togsim_graph_ir.operators.workspace import Workspace
from togsim_graph_ir.templates import ARRAY_TYPES, Contraction, ContractionDim, Stencil, Window
from togsim_graph_ir.view import View


def _on_vector_unit(work: Contraction) -> tuple[Expr, tuple[Dim, ...]]:
    """The same sum as a reduction, for types that the arrays do not multiply; and the dimensions that it runs over."""
    assert work.inputs and work.weights
    taps = [Dim.fresh(window.taps) for window in work.windows]
    shared = (*work.batches, work.depth, work.column)
    rest = linear((part.dim, part.input_stride) for part in shared)
    x = tap_load(work.inputs, work.dtype, work.windows, taps, rest, 0)
    steps = [(part.dim, part.weight_stride) for part in shared]
    steps += [(tap, window.weight_stride) for tap, window in zip(taps, work.windows, strict=True)]
    w = load(work.weights.buffer, work.dtype, linear(steps, work.weights.offset))
    over = (work.depth.dim, *taps)
    return reduction("add", apply("mul", x, w), over), over


def _group(
    work: Contraction, out: View, positions: Sequence[Dim | Expr], bias: Expr | None, arrays: bool = True
) -> Group:
    on_array = arrays and work.dtype in ARRAY_TYPES
    value, reduced = (template_result(work.output_dims, work.sum_dtype), ()) if on_array else _on_vector_unit(work)
    value = value if bias is None else apply("add", value, bias)
    return Group(work.output_dims, reduced, (out.store(positions, value),), work if on_array else None)


def matmul(out: View, x: View, w: View, bias: View | None = None, useful: Fraction = Fraction(1)) -> list[Group]:
    """Every tensor has the same leading batch axes, if any, and the bias has the shape of `out`."""
    *batches, m, n = dims = [Dim.fresh(size) for size in out.sizes]
    work = Contraction(
        x.operand,
        w.operand,
        x.dtype,
        batches=tuple(ContractionDim(*row) for row in zip(batches, x.strides, w.strides, strict=False)),
        windows=(plain(m, x.strides[-2]),),
        column=ContractionDim(n, 0, w.strides[-1]),
        depth=ContractionDim(Dim.fresh(x.sizes[-1]), x.strides[-1], w.strides[-2]),
        useful=useful,
    )
    return [_group(work, out, dims, bias.load(dims) if bias else None)]


def _flattened(windows: Sequence[Window], out: View) -> tuple[list[Window], list[Dim | Expr]]:
    """Joins spatial axes that no window slides over, as in a 1 x 1 convolution; and gives each output's position."""
    pairs = list(zip(windows, out.strides[2:], strict=True))
    contiguous = all(
        (outer.input_stride, outer_stride) == (inner.input_stride * inner.dim.extent, inner_stride * inner.dim.extent)
        for (outer, outer_stride), (inner, inner_stride) in pairwise(pairs)
    )
    if not (contiguous and all(window.is_plain for window in windows)):
        return list(windows), [window.dim for window in windows]
    whole = Dim.fresh(reduce(lambda total, window: total * window.dim.extent, windows, 1))
    return [plain(whole, windows[-1].input_stride)], [*(linear([]) for _ in windows[1:]), whole]


def _depthwise(work: Contraction, out: View, positions: Sequence[Dim | Expr], bias: Expr | None) -> Group:
    """One multiply for each tap would fill one cell of an array, so this runs on the vector unit."""
    assert work.inputs and work.weights
    (channel,) = work.batches
    stencil = Stencil(work.inputs, work.dtype, 0, plain(channel.dim, channel.input_stride), work.windows)
    total = bias or const(0, work.dtype)
    for x, taps in zip(stencil_taps(stencil), product(*(range(window.taps) for window in work.windows)), strict=True):
        offset = work.weights.offset + sum(
            tap * window.weight_stride for tap, window in zip(taps, work.windows, strict=True)
        )
        w = load(work.weights.buffer, work.dtype, linear([(channel.dim, channel.weight_stride)], offset))
        total = apply("fma", x, w, total)
    return Group(stencil.dims, (), (out.store(positions, total),), stencil)


def convolved(work: Contraction, groups: int, out: View, positions: Sequence[Dim | Expr], bias: Expr | None) -> Group:
    """A convolution on the unit that suits it. If it has groups, they are its first batch."""
    if groups == 1 or work.depth.dim.extent > 1 or work.column.dim.extent > 1:
        return _group(work, out, positions, bias)
    if len(work.batches) == 1 and work.taps <= MOST_UNROLLED_TAPS:
        return _depthwise(work, out, positions, bias)
    return _group(work, out, positions, bias, arrays=False)


def convolution(
    sliding: Sliding, groups: int, space: Workspace, out: View, x: View, w: View, bias: View | None = None
) -> list[Group]:
    """Tensors are laid out as PyTorch has them, with any strides and any number of spatial axes."""
    image, group, column = Dim.fresh(out.sizes[0]), Dim.fresh(groups), Dim.fresh(out.sizes[1] // groups)
    depth = Dim.fresh(w.sizes[1])
    spatial = sliding.windows([Dim.fresh(size) for size in out.sizes[2:]], x.sizes[2:], x.strides[2:], w.strides[2:])
    spatial, places = _flattened(spatial, out)
    work = Contraction(
        x.operand,
        w.operand,
        x.dtype,
        batches=(ContractionDim(group, depth.extent * x.strides[1], column.extent * w.strides[0]),)
        if groups > 1
        else (),
        windows=row_order(plain(image, x.strides[0]), spatial, space.target),
        column=ContractionDim(column, 0, w.strides[0]),
        depth=ContractionDim(depth, x.strides[1], w.strides[1]),
    )
    channel = linear([(group, column.extent), (column, 1)])
    return [convolved(work, groups, out, [image, channel, *places], bias.load([channel]) if bias else None)]
