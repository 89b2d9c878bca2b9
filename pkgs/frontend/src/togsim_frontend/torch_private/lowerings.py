"""Lowerings that replace Inductor's, wherever it would call a CPU library or choose for a CPU."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch._inductor import ir, lowering

from togsim_frontend.operators import pooling, products
from togsim_frontend.operators.sliding import Sliding
from togsim_frontend.torch_private.own_operator import Build, own_operator, traced_result

aten, prims = torch.ops.aten, torch.ops.prims

# Inductor's tensors, whose classes change from one release to the next.
type Box = Any


def inductor(op: Any, *arguments: Any, **options: Any) -> Box:
    """Inductor's own lowering of an op."""
    return lowering.lowerings[op](*arguments, **options)


def _like_traced(build: Build, *inputs: Box) -> Box:
    result = traced_result()
    result = result[0] if isinstance(result, tuple | list) else result
    return own_operator(build, inputs, result.shape, result.dtype)


def _per_axis(values: int | Sequence[int], rank: int) -> list[int]:
    values = [values] if isinstance(values, int) else [int(value) for value in values]
    return values * rank if len(values) == 1 else values


def _zeros() -> Box:
    result = traced_result()
    return inductor(aten.full.default, list(result.shape), 0, dtype=result.dtype, device=result.device)


def _matmul(x: Box, w: Box, out_dtype: torch.dtype | None = None) -> Box:
    return _zeros() if 0 in (x.get_numel(), w.get_numel()) else _like_traced(products.matmul, x, w)


def _addmm(bias: Box, x: Box, w: Box, *, beta: float = 1, alpha: float = 1) -> Box:
    if (alpha, beta) == (1, 1) and 0 not in (x.get_numel(), w.get_numel()):
        bias.realize()
        return _like_traced(products.matmul, x, w, lowering.expand(bias, list(traced_result().shape)))
    product = inductor(aten.mul.Tensor, _matmul(x, w), alpha)
    return inductor(aten.add.Tensor, product, inductor(aten.mul.Tensor, bias, beta)) if beta else product


def _convolution(x: Box, w: Box, bias: Box, stride: Any, padding: Any, dilation: Any, *rest: Any) -> Box:
    transposed, _, groups = rest
    if transposed:
        return NotImplemented
    taps = [int(size) for size in w.get_size()[2:]]
    sliding = Sliding(taps, *(_per_axis(values, len(taps)) for values in (stride, padding, dilation)))
    return _zeros() if x.get_numel() == 0 else _like_traced(partial(products.convolution, sliding, groups), x, w, bias)


def _sliding(rank: int, taps: Any, stride: Any, padding: Any, dilation: Any) -> Sliding:
    return Sliding(*(_per_axis(values, rank) for values in (taps, stride or taps, padding, dilation)))


def _max_pool(x: Box, taps: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool = False) -> Box:
    """The places of the maxima are Inductor's, and cost nothing where nothing reads them."""
    _, places = inductor(prims._low_memory_max_pool_with_offsets.default, x, taps, stride, padding, dilation, ceil_mode)
    return _like_traced(partial(pooling.max_pool, _sliding(len(taps), taps, stride, padding, dilation)), x), places


def _average_pool(
    rank: int,
    x: Box,
    taps: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Box:
    sliding = _sliding(rank, taps, stride, padding, 1)
    return _like_traced(partial(pooling.average_pool, sliding, count_include_pad, divisor_override), x)


def _cat(inputs: Sequence[Box], dim: int = 0) -> Box:
    """Each input is computed straight into its slice of the result."""
    pieces = [lowering.to_dtype(piece, traced_result().dtype) for piece in inputs if piece.get_numel() != 0]
    if len(pieces) < 2:
        return lowering.clone(pieces[0]) if pieces else _zeros()
    return ir.TensorBox(ir.ConcatKernel.create(pieces, dim % traced_result().ndim))


# A lowering that returns NotImplemented leaves the op to Inductor.
LOWERINGS: Mapping[Any, Callable[..., Box]] = {
    aten.mm: _matmul,
    aten.bmm: _matmul,
    aten._int_mm: _matmul,
    aten.addmm: _addmm,
    aten.convolution: _convolution,
    prims._low_memory_max_pool_with_offsets: _max_pool,
    aten.avg_pool2d: partial(_average_pool, 2),
    aten.avg_pool3d: partial(_average_pool, 3),
    aten.cat: _cat,
}
