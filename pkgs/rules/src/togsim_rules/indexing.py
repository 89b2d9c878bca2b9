"""Indexed reads and writes.

`x[i]` wraps a negative index, and `index_select`, `index_add` and their kin reject one. PyTorch's own rules turn
those into the former, so here they become `gather` and `scatter`, which reject it too.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from togsim_rules.common import Rules, along, aten, widened


def _spread(index: Tensor, x: Tensor, dim: int) -> Tensor:
    """An index for whole slices of `x`, as one for each of their elements."""
    if x.ndim == 0:
        return index.reshape([]).long()
    sizes = [index.numel() if axis == dim % x.ndim else size for axis, size in enumerate(x.shape)]
    return (
        along(index.long(), dim, x.ndim).expand(sizes) if index.numel() else index.new_empty(sizes, dtype=torch.int64)
    )


def _index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return x.gather(dim, _spread(index, x, dim))


def _slices(index: Tensor, x: Tensor, dim: int, source: Tensor) -> tuple[int, Tensor, Tensor]:
    spread = _spread(index, x, dim)
    return dim, spread, source.reshape(spread.shape)


def _index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    return x.scatter_add(*_slices(index, x, dim, source if alpha == 1 else (source * alpha).to(x.dtype)))


def _index_copy(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return x.scatter(*_slices(index, x, dim, source))


def _index_fill(x: Tensor, dim: int, index: Tensor, value: Tensor | float) -> Tensor:
    """Unlike its kin, this wraps a negative index."""
    value = value.to(x.dtype) if isinstance(value, Tensor) else x.new_full([], value)
    axes = x if x.ndim else x[None]
    filled: Tensor = aten.index_put(axes, [*[None] * (dim % axes.ndim), index.flatten()], value)
    return filled.view(x.shape)


def _index_reduce(x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool = True) -> Tensor:
    return x.scatter_reduce(*_slices(index, x, dim, source), reduce, include_self=include_self)


def _by_comparison(x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool) -> Tensor:
    """The DMA engine can only add. So along `dim`, every position of `x` is compared with every index."""
    extent = x.shape[dim]
    checked = torch.arange(extent).index_select(0, index.flatten()).view(index.shape)
    hits = checked.unsqueeze(dim) == along(torch.arange(extent), dim, x.ndim + 1)
    if x.dtype is torch.bool:
        limits: tuple[float, float] = (False, True)
    else:
        limits = (
            (-math.inf, math.inf) if x.is_floating_point() else (torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max)
        )
    kinds: dict[str, tuple[float, Callable[..., Tensor], Callable[..., Tensor]]] = {
        "amax": (limits[0], torch.amax, torch.maximum),
        "amin": (limits[1], torch.amin, torch.minimum),
        "prod": (1, torch.prod, torch.mul),
    }
    identity, fold, combine = kinds[reduce]
    folded = fold(source.unsqueeze(dim).masked_fill(~hits, identity), dim + 1).to(x.dtype)
    corner = tuple(map(slice, folded.shape))
    part = combine(x[corner], folded) if include_self else torch.where(hits.any(dim + 1), folded, x[corner])
    return _with_corner(x, part)


def _with_corner(x: Tensor, part: Tensor, axis: int = 0) -> Tensor:
    """`x` with `part` in its first positions. A rule may not write to a tensor."""
    if axis == x.ndim:
        return part
    extent = part.shape[axis]
    return x.slice_scatter(_with_corner(x.narrow(axis, 0, extent), part, axis + 1), axis, 0, extent)


def _scatter_reduce(x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool = True) -> Any:
    if widened(x).dtype != x.dtype:
        return x.float().scatter_reduce(dim, index, source.float(), reduce, include_self=include_self).to(x.dtype)
    if reduce == "sum" and x.dtype is not torch.bool:
        return NotImplemented
    if index.numel() == 0:
        return x.clone()
    shape, (x, index, source) = x.shape, map(torch.atleast_1d, (x, index, source))
    source = source[tuple(map(slice, index.shape))]
    if reduce != "mean":
        return _by_comparison(x, dim % x.ndim, index, source, reduce.replace("sum", "amax"), include_self).view(shape)
    sums = x.scatter_reduce(dim, index, source, "sum", include_self=include_self)
    counts = torch.full_like(x, include_self, dtype=torch.int32).scatter_add(dim, index, torch.ones_like(index).int())
    means = torch.div(sums, counts.clamp(min=1), rounding_mode=None if x.is_floating_point() else "floor")
    return means.to(x.dtype).view(shape)


def _scatter_add(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Any:
    """As in eager PyTorch, 16-bit floats are summed in fp32, and rounded once."""
    if widened(x).dtype == x.dtype:
        return NotImplemented
    return x.float().scatter_add(dim, index, source.float()).to(x.dtype)


def _scatter_with(x: Tensor, dim: int, index: Tensor, source: Tensor | float, *, reduce: str) -> Tensor:
    source = source if isinstance(source, Tensor) else x.new_full(index.shape, source)
    return x.scatter_reduce(dim, index, source, {"add": "sum", "multiply": "prod"}[reduce])


def _masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """A source that is too short fails the check of the gather."""
    x, mask = aten.broadcast_tensors([x, mask])
    source = source.flatten() if source.numel() else source.new_zeros(1)
    places = torch.where(mask.flatten(), mask.flatten().cumsum(0) - 1, 0)
    return torch.where(mask, source.gather(0, places).view(x.shape), x)


def _index_put(x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False) -> Any:
    """With one mask for an index, the number of selected slices is data, but the shape of the result is not."""
    *skipped, mask = indices
    if mask is None or mask.dtype not in (torch.bool, torch.uint8) or any(each is not None for each in skipped):
        return NotImplemented
    mask, first, last = mask.bool(), len(skipped), len(skipped) + mask.ndim
    rank = x.ndim - mask.ndim + 1
    values = values.reshape(*[1] * (rank - values.ndim), *values.shape[-rank:]).to(x.dtype)
    flat, chosen = x.reshape(*x.shape[:first], mask.numel(), *x.shape[last:]), mask.flatten()
    if values.shape[first] == 0:
        return x.clone()
    if values.shape[first] > 1:
        values = values.index_select(first, torch.where(chosen, chosen.cumsum(0) - 1, 0))
    return torch.where(along(chosen, first, rank), flat + values if accumulate else values, flat).view(x.shape)


def _embedding_renorm(weight: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    """Duplicate indices write the same row."""
    rows = weight[indices.flatten()]
    norms = torch.linalg.vector_norm(rows, norm_type, 1, keepdim=True)
    return weight.index_put(
        (indices.flatten(),), torch.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
    )


RULES: Rules = {
    aten.embedding_renorm.default: _embedding_renorm,
    aten.index_select.default: _index_select,
    aten.index_add.default: _index_add,
    aten.index_copy.default: _index_copy,
    aten.index_fill.int_Scalar: _index_fill,
    aten.index_fill.int_Tensor: _index_fill,
    aten.index_reduce.default: _index_reduce,
    aten.scatter_reduce.two: _scatter_reduce,
    aten.scatter_add.default: _scatter_add,
    aten.scatter.reduce: _scatter_with,
    aten.scatter.value_reduce: _scatter_with,
    aten.masked_scatter.default: _masked_scatter,
    aten.index_put.default: _index_put,
}
