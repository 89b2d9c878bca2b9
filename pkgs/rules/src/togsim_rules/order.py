"""Order statistics, by a stable sort. It puts NaN last."""

from functools import partial

import torch
from torch import Tensor

from togsim_rules.common import Rules, along, aten


def _chosen(ordered: tuple[Tensor, Tensor], ranks: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    values, places = (each.gather(dim, ranks) for each in ordered)
    return (values, places) if keepdim else (values.squeeze(dim), places.squeeze(dim))


def _only(x: Tensor) -> tuple[Tensor, Tensor]:
    return x.clone(), torch.zeros([], dtype=torch.int64)


def _kth_value(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    if x.ndim == 0:
        return _only(x)
    values, places = (each.narrow(dim, k - 1, 1).contiguous() for each in x.sort(dim=dim, stable=True))
    return (values, places) if keepdim else (values.squeeze(dim), places.squeeze(dim))


def _median(skips_nan: bool, x: Tensor, dim: int, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    """The lower of two middle values; or, unless NaN is skipped, the first NaN."""
    if x.ndim == 0:
        return _only(x)
    numbers = (~x.isnan()).sum(dim, keepdim=True)
    middle = (numbers - 1).clamp(min=0) >> 1
    ranks = middle if skips_nan else torch.where(numbers < x.shape[dim], numbers, middle)
    return _chosen(x.sort(dim=dim, stable=True), ranks, dim, keepdim)


def _median_of_all(skips_nan: bool, x: Tensor) -> Tensor:
    if x.numel() == 0:
        return x.new_full([], torch.nan if x.is_floating_point() else torch.iinfo(x.dtype).min)
    return _median(skips_nan, x.flatten(), 0)[0]


def _mode(x: Tensor, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    """The least of the commonest values, and its last place."""
    if x.ndim == 0:
        return _only(x)
    values, places = x.sort(dim=dim, stable=True)
    ranks = along(torch.arange(x.shape[dim]), dim, x.ndim)
    run_starts = torch.where(values != values.roll(1, dim), ranks, 0).cummax(dim).values
    return _chosen((values, places), (ranks - run_starts).argmax(dim, keepdim=True), dim, keepdim)


RULES: Rules = {
    aten.kthvalue.default: _kth_value,
    aten.median.dim: partial(_median, False),
    aten.nanmedian.dim: partial(_median, True),
    aten.median.default: partial(_median_of_all, False),
    aten.nanmedian.default: partial(_median_of_all, True),
    aten.mode.default: _mode,
}
