"""Eager ops whose results' sizes depend on values: the device counts, the host reads the count, the device fills."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from togsim_rules.common import aten


def _nonzero(x: Tensor) -> Tensor:
    count = int(torch.count_nonzero(x))
    return torch.nonzero_static(x, size=count) if count and x.ndim else x.new_empty(count, x.ndim, dtype=torch.int64)


def _masked_select(x: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype is not torch.bool:
        raise RuntimeError("masked_select: expected BoolTensor for mask")
    x, mask = torch.broadcast_tensors(x, mask)  # type: ignore[no-untyped-call]
    return x.flatten()[_nonzero(mask.flatten())[:, 0]]


def _is_mask(index: Tensor | None) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _positions(x: Tensor, indices: Sequence[Tensor | None]) -> list[Tensor | None]:
    """The same indices, with each mask as the positions that it selects."""
    positions: list[Tensor | None] = []
    for index in indices:
        if index is None or not _is_mask(index):
            positions.append(index)
        elif index.shape != x.shape[len(positions) :][: index.ndim]:
            raise IndexError(
                f"The shape of the mask {list(index.shape)} does not match the shape of the indexed tensor "
                f"{list(x.shape)} at index {len(positions)}"
            )
        else:
            positions += _nonzero(index).unbind(1)
    return positions


def _index(x: Tensor, indices: Sequence[Tensor | None]) -> Any:
    return aten.index(x, _positions(x, indices)) if any(map(_is_mask, indices)) else NotImplemented


def _index_put(op: Any) -> Callable[..., Any]:
    def put(x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False, *_: bool) -> Any:
        is_fill = len(indices) == 1 and values.numel() == 1
        if is_fill or not any(map(_is_mask, indices)):
            return NotImplemented
        return op(x, _positions(x, indices), values, accumulate)

    return put


def _repeat_interleave(repeats: Tensor, *, output_size: int | None = None) -> Tensor:
    if repeats.numel() and int(repeats.min()) < 0:
        raise RuntimeError("repeats can not be negative")
    places = torch.arange(int(repeats.sum()) if output_size is None else output_size, device=repeats.device)
    return torch.searchsorted(repeats.cumsum(0), places, right=True).to(repeats.dtype)


def _bincount(x: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    least, most = map(int, x.aminmax()) if x.numel() else (0, -1)
    if x.ndim != 1 or x.is_floating_point() or least < 0:
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    terms = torch.ones_like(x, dtype=torch.int64) if weights is None else weights
    terms = terms if weights is None or terms.dtype is torch.float32 else terms.double()
    return terms.new_zeros(max(most + 1, minlength)).index_add_(0, x.long(), terms)


def _unique_consecutive(x: Tensor, inverse: bool = False, counts: bool = False, dim: int | None = None) -> Any:
    if dim is not None:
        return NotImplemented
    flat, unwanted = x.flatten(), x.new_empty(0, dtype=torch.int64)
    is_first = torch.cat([torch.ones_like(flat[:1], dtype=torch.bool), flat[1:] != flat[:-1]])
    starts = _nonzero(is_first)[:, 0]
    return (
        flat[starts],
        (is_first.cumsum(0) - 1).view(x.shape) if inverse else unwanted,
        starts.diff(append=starts.new_full([1], len(flat))) if counts else unwanted.clone(),
    )


def _unique(x: Tensor, is_sorted: bool = True, inverse: bool = False, counts: bool = False) -> Any:
    ordered, order = x.flatten().sort()
    values, places, sizes = _unique_consecutive(ordered, inverse, counts)
    return values, torch.empty_like(places).scatter_(0, order, places).view(x.shape) if inverse else places, sizes


# Each gives NotImplemented for a use that needs no count, or that it does not cover.
SIZED_BY_VALUES: Mapping[Any, Callable[..., Any]] = {
    aten.nonzero.default: _nonzero,
    aten.masked_select.default: _masked_select,
    aten.index.Tensor: _index,
    aten.index_put.default: _index_put(aten.index_put),
    aten.index_put_.default: _index_put(aten.index_put_),
    aten._index_put_impl_.default: _index_put(aten.index_put_),
    aten.repeat_interleave.Tensor: _repeat_interleave,
    aten.bincount.default: _bincount,
    aten.unique_consecutive.default: _unique_consecutive,
    aten._unique2.default: _unique,
}
