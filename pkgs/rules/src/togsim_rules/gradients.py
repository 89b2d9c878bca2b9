"""Gradients for which PyTorch has only library code."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from togsim_rules.common import Rules, aten, widened


def _replication_pad_backward(grad: Tensor, x: Tensor, padding: Sequence[int]) -> Tensor:
    sums = widened(grad)
    for axis, before in zip(range(-1, -x.ndim, -1), padding[::2], strict=False):
        sources = (torch.arange(grad.shape[axis]) - before).clamp(0, x.shape[axis] - 1)
        sizes = [*sums.shape[:axis], *x.shape[axis:]]
        sums = sums.new_zeros(sizes).index_add(axis, sources, sums)
    return sums.to(x.dtype)


def _weight_norm_backward(
    grad: Tensor, direction: Tensor, gain: Tensor, norms: Tensor, dim: int
) -> tuple[Tensor, Tensor]:
    others = [axis for axis in range(grad.ndim) if axis != dim]
    products = widened(grad) * direction
    of_gain = (products.sum(others, keepdim=True) if others else products) / norms
    of_direction = gain / norms * (grad - direction * of_gain / norms)
    return of_direction.to(direction.dtype), of_gain.reshape(gain.shape).to(gain.dtype)


def _of_differences(grad: Tensor, differences: Tensor, p: float, norms: Tensor) -> Tensor:
    """The gradient of the p-norm along the last axis, which is taken to be zero wherever there is none."""
    grad, norms = grad.unsqueeze(-1), norms.unsqueeze(-1)
    if p == 0:
        return torch.zeros_like(differences)
    slopes = differences.abs() == norms if p == math.inf else (differences.abs() / norms) ** (p - 1)
    return torch.where(differences == 0, 0, grad * differences.sign() * slopes)


def _distances_backward(grad: Tensor, x: Tensor, y: Tensor, p: float, distances: Tensor) -> Tensor:
    return _of_differences(grad, x.unsqueeze(-2) - y.unsqueeze(-3), p, distances).sum(-2)


def _pair_distances_backward(grad: Tensor, x: Tensor, p: float, distances: Tensor) -> Tensor:
    first, second = torch.triu_indices(len(x), len(x), 1)
    shares = _of_differences(grad, x[first] - x[second], p, distances)
    return torch.zeros_like(x).index_add(0, first, shares).index_add(0, second, -shares)


def _masked_scatter_backward(grad: Tensor, mask: Tensor, sizes: Sequence[int]) -> Tensor:
    """What the mask leaves out goes to one more place, which is then dropped."""
    chosen, count = mask.expand(grad.shape).flatten(), math.prod(sizes)
    places = torch.where(chosen, chosen.cumsum(0) - 1, count)
    return grad.new_zeros(count + 1).scatter(0, places, grad.flatten())[:count].view(sizes)


RULES: Rules = {
    aten._efficientzerotensor.default: torch.zeros,
    aten._cdist_backward.default: _distances_backward,
    aten._pdist_backward.default: _pair_distances_backward,
    aten.masked_scatter_backward.default: _masked_scatter_backward,
    aten.replication_pad1d_backward.default: _replication_pad_backward,
    aten.replication_pad2d_backward.default: _replication_pad_backward,
    aten.replication_pad3d_backward.default: _replication_pad_backward,
    aten._weight_norm_interface_backward.default: _weight_norm_backward,
}
