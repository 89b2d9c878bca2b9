"""Gradients for which PyTorch has only library code."""

from collections.abc import Sequence

import torch
from torch import Tensor

from togsim_frontend.torch_private.rules.common import Rules, aten, widened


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


RULES: Rules = {
    aten.replication_pad1d_backward.default: _replication_pad_backward,
    aten.replication_pad2d_backward.default: _replication_pad_backward,
    aten.replication_pad3d_backward.default: _replication_pad_backward,
    aten._weight_norm_interface_backward.default: _weight_norm_backward,
}
