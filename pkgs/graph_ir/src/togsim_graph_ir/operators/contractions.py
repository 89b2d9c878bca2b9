"""Matmuls and convolutions."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from itertools import pairwise, product

from attrs import evolve

from togsim_graph_ir.algebra import apply, cast, checked, const, linear, load, reduction, template_result, true
from togsim_graph_ir.expr import Dim, Expr
from togsim_graph_ir.group import Group
from togsim_graph_ir.operators.sliding import (
    MOST_UNROLLED_POSITIONS,
    Sliding,
    plain,
    row_order,
    stencil_inputs,
    window_load,
)
from togsim_graph_ir.operators.workspace import Workspace
from togsim_graph_ir.origin import Origin
from togsim_graph_ir.templates import (
    ARRAY_TYPES,
    WIDE_INTEGERS,
    Contraction,
    ContractionDim,
    Routing,
    Stencil,
    Window,
)
from togsim_graph_ir.view import View
from togsim_target import DType


def as_reduction(work: Contraction) -> tuple[Expr, tuple[Dim, ...]]:
    """The same sum as a reduction on the vector unit, and the dimensions that it runs over."""
    assert work.inputs and work.weights and work.format.is_plain
    filter_positions = [Dim.fresh(window.filter_size) for window in work.windows]
    shared = (*work.batches, work.k, work.n)
    rest = linear((part.dim, part.input_stride) for part in shared)
    x = window_load(work.inputs, work.dtype, work.windows, filter_positions, rest, 0)
    steps: list[tuple[Dim | Expr, int]] = [(part.dim, part.weight_stride) for part in shared]
    if work.routing:
        steps[0] = routed_group(work), steps[0][1]
    steps += [
        (filter_position, window.weight_stride)
        for filter_position, window in zip(filter_positions, work.windows, strict=True)
    ]
    w = load(work.weights.buffer, work.format.weights, linear(steps, work.weights.offset))
    over = (work.k.dim, *filter_positions)
    return reduction("add", apply("mul", *(cast(each, work.accumulator_dtype) for each in (x, w))), over), over


def routed_group(work: Contraction) -> Expr:
    """The group whose weights a position of the first batch uses."""
    assert work.routing
    table = work.routing.table
    return cast(load(table.buffer, DType.I32, linear([(work.batches[0].dim, 1)], table.offset + 1)), DType.I64)


def _group(
    work: Contraction, out: View, positions: Sequence[Dim | Expr], bias: Expr | None, arrays: bool = True
) -> Group:
    on_array = arrays and work.dtype in (*ARRAY_TYPES, *WIDE_INTEGERS)
    value, reduced = (template_result(work.output_dims, work.accumulator_dtype), ()) if on_array else as_reduction(work)
    value = value if bias is None else apply("add", value, cast(bias, value.dtype))
    return Group(
        work.output_dims,
        reduced,
        (out.store(positions, value),),
        work if on_array else None,
        origin=Origin(vector_macs=0 if on_array else work.macs),
    )


def matmul(out: View, x: View, w: View, bias: View | None = None, useful: Fraction = Fraction(1)) -> list[Group]:
    """Every tensor has the same leading batch axes, if any, and the bias has the shape of `out`."""
    *batches, m, n = dims = [Dim.fresh(size) for size in out.sizes]
    work = Contraction(
        x.operand,
        w.operand,
        x.dtype,
        batches=tuple(ContractionDim(*row) for row in zip(batches, x.strides, w.strides, strict=False)),
        windows=(plain(m, x.strides[-2]),),
        n=ContractionDim(n, 0, w.strides[-1]),
        k=ContractionDim(Dim.fresh(x.sizes[-1]), x.strides[-1], w.strides[-2]),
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
    """One multiply for each filter position would fill one cell of an array, so this runs on the vector unit."""
    assert work.inputs and work.weights
    (channel,) = work.batches
    stencil = Stencil(work.inputs, work.dtype, 0, plain(channel.dim, channel.input_stride), work.windows)
    total = bias or const(0, work.dtype)
    for x, filter_positions in zip(
        stencil_inputs(stencil), product(*(range(window.filter_size) for window in work.windows)), strict=True
    ):
        offset = work.weights.offset + sum(
            filter_position * window.weight_stride
            for filter_position, window in zip(filter_positions, work.windows, strict=True)
        )
        w = load(work.weights.buffer, work.dtype, linear([(channel.dim, channel.weight_stride)], offset))
        total = apply("fma", x, w, total)
    return Group(stencil.dims, (), (out.store(positions, total),), stencil, origin=Origin(vector_macs=work.macs))


def convolved(work: Contraction, groups: int, out: View, positions: Sequence[Dim | Expr], bias: Expr | None) -> Group:
    """A convolution on the unit that suits it. If it has groups, they are its first batch."""
    if groups == 1 or work.k.dim.extent > 1 or work.n.dim.extent > 1:
        return _group(work, out, positions, bias)
    if len(work.batches) == 1 and work.filter_size <= MOST_UNROLLED_POSITIONS:
        return _depthwise(work, out, positions, bias)
    return _group(work, out, positions, bias, arrays=False)


def convolution(
    sliding: Sliding, groups: int, space: Workspace, out: View, x: View, w: View, bias: View | None = None
) -> list[Group]:
    """Tensors are laid out as PyTorch has them, with any strides and any number of spatial axes."""
    image, group, n = Dim.fresh(out.sizes[0]), Dim.fresh(groups), Dim.fresh(out.sizes[1] // groups)
    k = Dim.fresh(w.sizes[1])
    spatial = sliding.windows([Dim.fresh(size) for size in out.sizes[2:]], x.sizes[2:], x.strides[2:], w.strides[2:])
    places: list[Dim | Expr] = [window.dim for window in spatial]
    if not space.target.profile.tiles_as_gemmini:
        spatial, places = _flattened(spatial, out)
    work = Contraction(
        x.operand,
        w.operand,
        x.dtype,
        batches=(ContractionDim(group, k.extent * x.strides[1], n.extent * w.strides[0]),) if groups > 1 else (),
        windows=row_order(plain(image, x.strides[0]), spatial, space.target),
        n=ContractionDim(n, 0, w.strides[0]),
        k=ContractionDim(k, x.strides[1], w.strides[1]),
    )
    channel = linear([(group, n.extent), (n, 1)])
    return [convolved(work, groups, out, [image, channel, *places], bias.load([channel]) if bias else None)]


def routed_matmul(space: Workspace, out: View, tiles: View, w: View, table: View, slots: View) -> list[Group]:
    """Multiplies each tile of rows by its group's weights, and takes each row of `out` from its slot among those."""
    products = space.temporary(out.dtype, (*tiles.sizes[:2], out.sizes[1]))
    (product,) = matmul(products, tiles, w, useful=min(Fraction(1), Fraction(out.sizes[0], math.prod(tiles.sizes[:2]))))
    assert isinstance(product.template, Contraction)
    row, column = dims = [Dim.fresh(size) for size in out.sizes]
    slot = checked(slots.load([row]), true(), math.prod(tiles.sizes[:2]), wraps=False, user="a grouped matmul")
    taken = out.store(dims, products.load([linear([]), slot, column]))
    routed = evolve(product.template, routing=Routing(table.operand, w.sizes[0]))
    return [evolve(product, template=routed), Group(tuple(dims), (), (taken,))]
