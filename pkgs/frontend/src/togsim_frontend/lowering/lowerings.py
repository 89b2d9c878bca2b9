"""Lowerings that replace Inductor's, wherever it would call a CPU library or choose for a CPU."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V, ops
from torch._prims_common import get_computation_dtype, is_non_overlapping_and_dense_or_false

from togsim_frontend.lowering.own_operator import Build, operator_results, own_operator, traced_result
from togsim_frontend.origins import origin_of, refusal
from togsim_graph_ir import (
    ConvolutionOp,
    RoutedMatmulOp,
    Sliding,
    WeightGradientOp,
    average_pool,
    matmul,
    max_pool,
    random_integers,
    random_normal,
    random_uniform,
)
from togsim_quantisation import sparse_matmul
from togsim_rules.common import aten, per_axis, prims
from togsim_rules.convolution import WEIGHT_GRADIENT
from togsim_rules.grouped import ROUTED_MATMUL, USEFUL_SHARE
from togsim_rules.sparse import SPARSE_MATMUL

# Inductor's tensors, whose classes change from one release to the next.
type Box = Any


def inductor(op: Any, *arguments: Any, **options: Any) -> Box:
    """Inductor's own lowering of an op."""
    return lowering.lowerings[op](*arguments, **options)


def _like_traced(build: Build, *inputs: Box) -> Box:
    result = traced_result()
    result = result[0] if isinstance(result, tuple | list) else result
    return own_operator(build, inputs, result.shape, result.dtype)


def _zeros() -> Box:
    result = traced_result()
    return inductor(aten.full.default, list(result.shape), 0, dtype=result.dtype, device=result.device)


def _matmul(x: Box, w: Box, out_dtype: torch.dtype | None = None) -> Box:
    useful = Fraction(*V.graph.current_node.meta.get("custom", {}).get(USEFUL_SHARE, (1, 1)))
    build = partial(matmul, useful=useful)
    return _zeros() if 0 in (x.get_numel(), w.get_numel()) else _like_traced(build, x, w)


def _addmm(bias: Box, x: Box, w: Box, *, beta: float = 1, alpha: float = 1) -> Box:
    if not traced_result().is_floating_point():
        alpha, beta = int(alpha), int(beta)
    if (alpha, beta) == (1, 1) and 0 not in (x.get_numel(), w.get_numel()):
        bias.realize()
        return _like_traced(matmul, x, w, lowering.expand(bias, list(traced_result().shape)))
    product = inductor(aten.mul.Tensor, _matmul(x, w), alpha)
    return inductor(aten.add.Tensor, product, inductor(aten.mul.Tensor, bias, beta)) if beta else product


def _convolution(x: Box, w: Box, bias: Box, stride: Any, padding: Any, dilation: Any, *rest: Any) -> Box:
    transposed, _, groups = rest
    filter_size = [int(size) for size in w.get_size()[2:]]
    sliding = _sliding(len(filter_size), filter_size, stride, padding, dilation)
    operator = partial(ConvolutionOp, sliding=sliding, groups=groups, transposed=transposed)
    result = traced_result()
    return (
        _zeros() if x.get_numel() == 0 else operator_results(operator, [x, w, bias], [(result.shape, result.dtype)])[0]
    )


def _weight_gradient(image: Box, outputs: Box, *settings: Any) -> Box:
    *lists, groups = settings
    operator, result = (
        partial(WeightGradientOp, sliding=_sliding(len(lists[0]), *lists), groups=groups),
        traced_result(),
    )
    return operator_results(operator, [image, outputs], [(result.shape, result.dtype)])[0]


def _routed_matmul(*operands: Box) -> Box:
    return operator_results(RoutedMatmulOp, operands, [(traced_result().shape, traced_result().dtype)])[0]


def _view_as(x: Box, *arguments: Any) -> Box:
    """Inductor cannot tell the width of a pair of 4-bit floats."""
    if torch.float4_e2m1fn_x2 not in (x.get_dtype(), *arguments) or not isinstance(arguments[0], torch.dtype):
        return NotImplemented
    return ir.TensorBox(ir.DtypeView.create(x, arguments[0]))


def _sliding(rank: int, filter_size: Any, stride: Any, padding: Any, dilation: Any) -> Sliding:
    return Sliding(
        *(tuple(per_axis(values, rank)) for values in (filter_size, stride or filter_size, padding, dilation))
    )


def _max_pool(x: Box, filter_size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool = False) -> Box:
    """The places of the maxima are Inductor's, and cost nothing where nothing reads them."""
    _, places = inductor(
        prims._low_memory_max_pool_with_offsets.default, x, filter_size, stride, padding, dilation, ceil_mode
    )
    return _like_traced(
        partial(max_pool, _sliding(len(filter_size), filter_size, stride, padding, dilation)), x
    ), places


def _average_pool(
    rank: int,
    x: Box,
    filter_size: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Box:
    sliding = _sliding(rank, filter_size, stride, padding, 1)
    return _like_traced(partial(average_pool, sliding, count_include_pad, divisor_override), x)


def _cat(inputs: Sequence[Box], dim: int = 0) -> Box:
    """Each input is computed straight into its slice of the result."""
    pieces = [lowering.to_dtype(piece, traced_result().dtype) for piece in inputs if piece.get_numel() != 0]
    if len(pieces) < 2:
        return lowering.clone(pieces[0]) if pieces else _zeros()
    return ir.TensorBox(ir.ConcatKernel.create(pieces, dim % traced_result().ndim))


def _pow(base: Box, exponent: Box) -> Box:
    """Inductor has no power of integers but for a constant exponent."""
    dtype = traced_result().dtype
    if dtype.is_floating_point or dtype.is_complex or not isinstance(exponent, ir.TensorBox):
        return NotImplemented
    sizes = list(traced_result().shape)
    operands = [
        lowering.expand(lowering.to_dtype(each, dtype), sizes) if isinstance(each, ir.TensorBox) else each
        for each in (base, exponent)
    ]
    return lowering.make_pointwise(ops.pow)(*operands)


def _divide(x: Box, y: Box, *, rounding_mode: str | None = None) -> Box:
    """Inductor floors a rounded quotient, which is one too many where that rounds up to a whole number."""
    dtype, sizes = traced_result().dtype, list(traced_result().shape)
    if rounding_mode != "floor" or not dtype.is_floating_point:
        return NotImplemented
    operands = [
        lowering.expand(lowering.to_dtype(each, dtype), sizes)
        if isinstance(each, ir.TensorBox)
        else inductor(aten.full.default, sizes, each, dtype=get_computation_dtype(dtype), device=torch.device("cpu"))
        for each in (x, y)
    ]
    return lowering.make_pointwise(ops.floordiv, override_return_dtype=dtype)(*operands)


def _strided_within(as_strided: Callable[..., Box], x: Box, *arguments: Any, **options: Any) -> Box:
    """Eager PyTorch may reach anywhere in a tensor's storage, of which DRAM holds only the tensor's own range."""
    view = as_strided(x, *arguments, **options)
    storage, layout = ir.as_storage_and_layout(view)
    if view.get_numel() != 0 and (layout.offset < 0 or layout.storage_size() > storage.get_layout().storage_size()):
        reason = "it reaches outside the tensor that it was given. Pass in the whole tensor, and slice it in the model"
        raise refusal(origin_of([V.graph.current_node]), reason)
    return view


def _strided_scatter(*arguments: Any, **options: Any) -> Box:
    """Inductor scatters into a copy, whose storage is the original's only if that has neither an offset nor gaps."""
    x = V.graph.current_node.all_input_nodes[0].meta["val"]
    if x.storage_offset() or not is_non_overlapping_and_dense_or_false(x):
        raise refusal(
            origin_of([V.graph.current_node]), "it writes through a slice of a larger tensor. Clone the slice"
        )
    return NotImplemented


def _batch_norm(x: Box, weight: Box, bias: Box, mean: Box, variance: Box, momentum: float, eps: float) -> Box:
    """With running statistics, as PyTorch takes it apart. Tracing those twenty ops takes far longer than this."""
    result, *unused = traced_result()
    wide = get_computation_dtype(result.dtype)

    def by_channel(values: Box) -> Box:
        return lowering.view(values, [-1, *[1] * (result.ndim - 2)])

    root = inductor(aten.sqrt.default, inductor(aten.add.Tensor, lowering.to_dtype(variance, wide), eps))
    rate = inductor(aten.mul.Tensor, inductor(aten.reciprocal.default, root), 1)
    steps = (aten.sub, lowering.to_dtype(mean, wide)), (aten.mul, rate), (aten.mul, weight), (aten.add, bias)
    for op, operand in steps:
        x = x if operand is None else inductor(op.Tensor, x, by_channel(operand))
    empties = (inductor(aten.full.default, [0], 0, dtype=each.dtype, device=each.device) for each in unused)
    return lowering.to_dtype(x, result.dtype), *empties


def _embedding(weight: Box, indices: Box, *about_the_gradient: Any, **options: Any) -> Box:
    return inductor(aten.embedding.default, weight, indices)


def _random(build: Build, *shape: Any, generator: Any = None, **placement: Any) -> Box:
    """Each op has a key of its own, so equal ops share a kernel. Every call fills `Graph.seeds` anew."""
    if generator is not None:
        raise refusal(origin_of([V.graph.current_node]), "it draws its keys from PyTorch's default generator only")
    lowering: Any = V.graph
    name = f"seed{len(lowering.seeds)}"
    lowering.seeds.append(name)
    key = ir.ConstantBuffer(name=name, layout=ir.FixedLayout(torch.device("cpu"), torch.int64, [sympy.S.One]))
    V.graph.name_to_buffer[name] = key
    return _like_traced(build, ir.TensorBox.create(key))


def _random_integers(*arguments: Any, **options: Any) -> Box:
    low, high = (0, *arguments[:-1])[-2:]
    return _random(partial(random_integers, low, high), **options)


# A lowering that returns NotImplemented leaves the op to Inductor.
LOWERINGS: Mapping[Any, Callable[..., Box]] = {
    aten.mm: _matmul,
    aten.bmm: _matmul,
    aten._int_mm: _matmul,
    aten.addmm: _addmm,
    aten.convolution: _convolution,
    WEIGHT_GRADIENT: _weight_gradient,
    ROUTED_MATMUL: _routed_matmul,
    SPARSE_MATMUL: partial(_like_traced, sparse_matmul),
    aten.view: _view_as,
    prims._low_memory_max_pool_with_offsets: _max_pool,
    aten.avg_pool2d: partial(_average_pool, 2),
    aten.avg_pool3d: partial(_average_pool, 3),
    aten.cat: _cat,
    aten.as_strided: partial(_strided_within, lowering.as_strided),
    aten.as_strided_scatter: _strided_scatter,
    aten.embedding: _embedding,
    aten._native_batch_norm_legit_no_training: _batch_norm,
    aten.pow: _pow,
    aten.div: _divide,
    aten.rand: partial(_random, random_uniform),
    aten.randn: partial(_random, random_normal),
    aten.randint: _random_integers,
}
