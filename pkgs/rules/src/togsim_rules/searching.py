"""Binary search, and counting into a fixed number of bins."""

from typing import Any

import torch
from torch import Tensor

from togsim_rules.common import Rules, aten, widened

# Up to this many candidates, comparing with each is quicker than sorting them.
_MOST_COMPARED = 256


def _searchsorted(
    sequence: Tensor,
    values: Tensor | float,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Every value takes the same number of steps, each a gather, and the same path as in eager PyTorch."""
    if not isinstance(values, Tensor):
        values = torch.full([], values, dtype=torch.result_type(sequence, values))
    sequence = sequence if sorter is None else sequence.gather(-1, sorter)
    dtype, length = torch.result_type(sequence, values), sequence.shape[-1]
    wanted = (values.flatten() if sequence.ndim == 1 else values).to(dtype)
    low, high = (torch.full(wanted.shape, end, dtype=torch.int32) for end in (0, length))
    for _ in range(length.bit_length()):
        middle = (low + high) >> 1
        found = sequence.gather(-1, middle.clamp(max=length - 1).long()).to(dtype)
        stops = (found > wanted if right or side == "right" else found >= wanted) | (low == high)
        low, high = torch.where(stops, low, middle + 1), torch.where(stops, middle, high)
    return low.view(values.shape).to(torch.int32 if out_int32 else torch.int64)


def _bucketize(values: Tensor | float, boundaries: Tensor, **options: Any) -> Tensor:
    return _searchsorted(boundaries, values, **options)


def _histc(x: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    if x.numel() == 0:
        return x.new_zeros(bins)
    values = widened(x).flatten()
    low, high = values.new_full([], min), values.new_full([], max)
    if min == max:
        low, high = values.aminmax()
        low, high = low - (low == high).to(low.dtype), high + (low == high).to(low.dtype)
    inside = (values >= low) & (values <= high)
    places = torch.where(inside, (values - low) * bins / (high - low), 0).long().clamp(max=bins - 1)
    return torch.zeros(bins, dtype=torch.int32).index_add(0, places, inside.int()).to(x.dtype)


def _isin(x: Tensor, among: Tensor, *, assume_unique: bool = False, invert: bool = False) -> Tensor:
    among = among.flatten()
    if len(among) <= _MOST_COMPARED:
        found = (x.unsqueeze(-1) == among).any(-1)
    else:
        # A NaN would mislead the search, and equals nothing.
        ordered = among.sort().values
        places = _searchsorted(
            ordered.masked_fill(ordered.isnan(), torch.inf) if among.is_floating_point() else ordered, x
        )
        found = ordered[places.clamp(max=len(among) - 1)] == x
    return ~found if invert else found


def _nonzero_static(x: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    """The k-th is where the running count first passes k."""
    if x.numel() == 0 or x.ndim == 0:
        return torch.full([size, x.ndim], fill_value)
    places = _searchsorted((x != 0).flatten().cumsum(0), torch.arange(size), right=True)
    coordinates = [places // x.shape[axis + 1 :].numel() % extent for axis, extent in enumerate(x.shape)]
    return torch.where((places < x.numel())[:, None], torch.stack(coordinates, 1), fill_value)


RULES: Rules = {
    aten.isin.Tensor_Tensor: _isin,
    aten.nonzero_static.default: _nonzero_static,
    aten.searchsorted.Tensor: _searchsorted,
    aten.searchsorted.Scalar: _searchsorted,
    aten.bucketize.Tensor: _bucketize,
    aten.bucketize.Scalar: _bucketize,
    aten.histc.default: _histc,
}
