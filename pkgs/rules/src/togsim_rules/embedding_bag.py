"""Bags of embeddings, whose sizes are data: a row gather, and then a store that adds each row to its bag."""

import math

import torch
from torch import Tensor

from togsim_rules.common import Rules, aten, widened

_SUM, _MEAN, _MAX = range(3)


def _bag_of_each(indices: Tensor, offsets: Tensor) -> Tensor:
    """How many bags after the first have started at each index. An offset past the end fails its check."""
    starts = offsets.new_zeros(len(indices) + 1).index_add(0, offsets[1:], torch.ones_like(offsets[1:]))
    return starts[:-1].cumsum(0, dtype=offsets.dtype)


def _counts(bags: Tensor, counted: Tensor, count: int) -> Tensor:
    return bags.new_zeros(count).index_add(0, bags, counted.to(bags.dtype))


def _running_maxima(rows: Tensor, indices: Tensor, bags: Tensor, longest: int) -> tuple[Tensor, Tensor]:
    """For each row, the greatest of its bag so far and the first index that has it, by doubling the reach."""
    places = indices[:, None].expand(rows.shape)
    for reach in (1 << level for level in range((longest - 1).bit_length())):
        earlier, theirs, same = rows[:-reach], places[:-reach], (bags[:-reach] == bags[reach:])[:, None]
        wins = same & (earlier >= rows[reach:])
        places = torch.cat([places[:reach], torch.where(wins, theirs, places[reach:])])
        rows = torch.cat([rows[:reach], torch.where(wins, earlier, rows[reach:])])
    return rows, places


def _embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = _SUM,
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Also gives what the gradient needs: each index's bag, each bag's size, and the indices of the maxima."""
    offsets = offsets.to(torch.promote_types(offsets.dtype, indices.dtype))
    count, width = len(offsets) - include_last_offset, weight.shape[1]
    if count == 0 or len(indices) == 0:
        nowhere = offsets.new_zeros(count, width) if mode == _MAX else offsets.new_zeros(count)
        return weight.new_zeros(count, width), offsets.new_zeros(len(indices)), offsets.new_zeros(count), nowhere
    # Indices after the last offset go to one more bag, which is then dropped.
    bags = _bag_of_each(indices, offsets)
    counted = indices != padding_idx
    sizes = _counts(bags, counted, len(offsets))[:count]
    rows = widened(torch.embedding(weight, indices))
    if mode == _MAX:
        rows = rows.masked_fill(~counted[:, None], -math.inf) if padding_idx >= 0 else rows
        rows, places = _running_maxima(rows, indices, bags, len(indices))
        last = (torch.cat([offsets[1:], offsets.new_full([1], len(indices))])[:count] - 1).clamp(min=0)
        empty = (sizes == 0)[:, None]
        return rows[last].masked_fill(empty, 0).to(weight.dtype), bags, sizes, places[last].masked_fill(empty, 0)
    rows = rows if per_sample_weights is None else rows * per_sample_weights[:, None]
    rows = rows.masked_fill(~counted[:, None], 0) if padding_idx >= 0 else rows
    sums = rows.new_zeros(len(offsets), width).index_add(0, bags, rows)[:count]
    sums = sums / sizes.clamp(min=1)[:, None] if mode == _MEAN else sums
    return sums.to(weight.dtype), bags, sizes, offsets.new_zeros(count)


def _of_own_bag(per_bag: Tensor, indices: Tensor, offsets: Tensor, padding_idx: int) -> Tensor:
    """For each index, its bag's row; zeros for one that is padding or is in no bag."""
    if len(per_bag) == 0:
        return per_bag.new_zeros(len(indices), per_bag.shape[1])
    bags = _bag_of_each(indices, offsets)
    counted = (indices != padding_idx) & (bags < len(per_bag))
    return torch.where(counted[:, None], per_bag[bags.clamp(max=len(per_bag) - 1)], 0)


def _embedding_bag_backward(
    grad: Tensor,
    indices: Tensor,
    offsets: Tensor,
    bags: Tensor,
    sizes: Tensor,
    maxima: Tensor,
    rows: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Tensor | None,
    padding_idx: int = -1,
) -> Tensor:
    if sparse or scale_grad_by_freq:
        return NotImplemented  # type: ignore[no-any-return]
    shares, sizes = widened(grad), sizes[: len(grad), None]
    zeros = shares.new_zeros(rows, grad.shape[1])
    if mode == _MAX:
        return zeros.scatter_add(0, maxima.long(), shares.masked_fill(sizes == 0, 0)).to(grad.dtype)
    shares = _of_own_bag(shares / sizes.clamp(min=1) if mode == _MEAN else shares, indices, offsets, padding_idx)
    shares = shares if per_sample_weights is None else shares * per_sample_weights[:, None]
    return zeros.index_add(0, indices, shares).to(grad.dtype)


def _per_sample_weights_backward(
    grad: Tensor, weight: Tensor, indices: Tensor, offsets: Tensor, bags: Tensor, mode: int, padding_idx: int = -1
) -> Tensor:
    return (_of_own_bag(grad, indices, offsets, padding_idx) * torch.embedding(weight, indices)).sum(1)


RULES: Rules = {
    aten._embedding_bag.default: _embedding_bag,
    aten._embedding_bag_forward_only.default: _embedding_bag,
    aten._embedding_bag_backward.default: _embedding_bag_backward,
    aten._embedding_bag_per_sample_weights_backward.default: _per_sample_weights_backward,
}
