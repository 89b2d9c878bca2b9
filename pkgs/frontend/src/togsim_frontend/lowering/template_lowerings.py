"""Lowerings to the templates for attention, sorting and scans."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch._inductor import lowering

from togsim_frontend.capture.calls import ATTENTION
from togsim_frontend.lowering.own_operator import operator_results, traced_result
from togsim_graph_ir import AttentionOp, Operator, ScanOp, SortOp

aten, prims = torch.ops.aten, torch.ops.prims

type Box = Any


def _sizes(x: Box) -> list[int]:
    return [int(size) for size in x.get_size()]


def _positions(x: Box, axis: int) -> Box:
    """Each element's position along an axis."""
    sizes = _sizes(x) or [1]
    iota = lowering.iota(sizes[axis], start=0, step=1, dtype=torch.int64, device=x.get_device(), requires_grad=False)
    spread = lowering.view(iota, [sizes[axis], *[1] * (len(sizes) - 1 - axis % len(sizes))])
    return lowering.view(lowering.expand(spread, sizes), _sizes(x))


def _is_trivial(x: Box, axis: int) -> bool:
    return not _sizes(x) or 0 in _sizes(x) or _sizes(x)[axis] == 1


def _along(operator: Callable[..., Operator], x: Box, axis: int, dtypes: Sequence[torch.dtype]) -> list[Box]:
    """Applies an operator that works along the middle one of three axes."""
    sizes = _sizes(x)
    axis %= len(sizes)
    three = [math.prod(sizes[:axis]), sizes[axis], math.prod(sizes[axis + 1 :])]
    results = operator_results(operator, [lowering.view(x, three)], [(three, dtype) for dtype in dtypes])
    return [lowering.view(result, sizes) for result in results]


def _scan(kind: Any, x: Box, axis: int) -> Box:
    return (
        lowering.clone(x) if _is_trivial(x, axis) else _along(partial(ScanOp, kind=kind), x, axis, [x.get_dtype()])[0]
    )


def _accumulate(kind: str, x: Box, dim: int, dtype: torch.dtype | None = None) -> Box:
    return _scan(kind, lowering.to_dtype(x, traced_result().dtype), dim)


def _running_extreme(kind: str, x: Box, dim: int) -> tuple[Box, Box]:
    """The place is that of the latest element to equal the extreme so far, or to be NaN."""
    extremes = _scan(kind, x, dim)
    reached = lowering.logical_or(lowering.lowerings[aten.eq.Tensor](x, extremes), lowering.isnan(x))
    return extremes, _scan("maximum", lowering.mul(_positions(x, dim), lowering.to_dtype(reached, torch.int64)), dim)


def _sort(x: Box, dim: int = -1, descending: bool = False, stable: bool | None = None) -> list[Box]:
    if _is_trivial(x, dim):
        return [lowering.clone(x), _positions(x, dim)]
    return _along(partial(SortOp, descending=descending), x, dim, [x.get_dtype(), torch.int64])


def _top(x: Box, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> list[Box]:
    results = _sort(x, dim, descending=largest)
    return [lowering.slice_(result, dim, 0, k) for result in results] if _sizes(x) else results


def _attention(
    q: Box,
    k: Box,
    v: Box,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: Box = None,
    scale: float | None = None,
) -> list[Box]:
    *rows, features = _sizes(q)
    if attn_mask is not None:
        attn_mask.realize()
        attn_mask = lowering.expand(attn_mask, [*rows, _sizes(k)[2]])
    operator = partial(AttentionOp, scale=1 / math.sqrt(features) if scale is None else float(scale), causal=is_causal)
    results = [(result.shape, result.dtype) for result in traced_result()]
    return operator_results(operator, [q, k, v, attn_mask], results)


def _own_attention(q: Box, k: Box, v: Box, mask: Box, is_causal: bool, scale: float) -> list[Box]:
    return _attention(q, k, v, is_causal=is_causal, attn_mask=mask, scale=scale)


TEMPLATE_LOWERINGS: Mapping[Any, Callable[..., Any]] = {
    ATTENTION: _own_attention,
    aten._scaled_dot_product_flash_attention_for_cpu: _attention,
    aten.cumsum: partial(_accumulate, "add"),
    aten.cumprod: partial(_accumulate, "mul"),
    aten.logcumsumexp: partial(_accumulate, "logaddexp"),
    aten.cummax: partial(_running_extreme, "maximum"),
    aten.cummin: partial(_running_extreme, "minimum"),
    aten.sort: _sort,
    aten.topk: _top,
}
