"""Antialiased resizing, as one product for each axis with a matrix of filter weights."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from togsim_rules.common import Rules, aten, widened

type Kernel = Callable[[Tensor], Tensor]


def _triangle(distance: Tensor) -> Tensor:
    return (1 - distance).clamp(min=0)


def _cubic(distance: Tensor) -> Tensor:
    """Keys' kernel with a = -0.5."""
    near = (1.5 * distance - 2.5) * distance * distance + 1
    far = -0.5 * (((distance - 5) * distance + 8) * distance - 4)
    return torch.where(distance < 1, near, torch.where(distance < 2, far, 0))


def _weights(kernel: Kernel, extent: int, size: int, align_corners: bool, scale: float | None, like: Tensor) -> Tensor:
    """Inputs x outputs."""
    step = (extent - 1) / max(1, size - 1) * (size > 1) if align_corners else 1 / (scale or size / extent)
    centres = (torch.arange(size, dtype=like.dtype) + 0.5) * step
    weights = kernel((torch.arange(extent)[:, None] - centres + 0.5).abs() / max(1, step))
    return weights / weights.sum(0)


def _antialiased(
    kernel: Kernel,
    x: Tensor,
    sizes: Sequence[int],
    align_corners: bool,
    scales_h: float | None = None,
    scales_w: float | None = None,
) -> Any:
    if not x.is_floating_point():
        return NotImplemented
    result = widened(x)
    for size, extent, scale in zip(sizes, x.shape[2:], (scales_h, scales_w), strict=True):
        result = (
            result.mT if size == extent else result.mT @ _weights(kernel, extent, size, align_corners, scale, result)
        )
    return result.contiguous().to(x.dtype)


def _antialiased_backward(
    kernel: Kernel,
    grad: Tensor,
    sizes: Sequence[int],
    input_shape: Sequence[int],
    align_corners: bool,
    scales_h: float | None = None,
    scales_w: float | None = None,
) -> Tensor:
    result = widened(grad)
    for size, extent, scale in zip(sizes, input_shape[2:], (scales_h, scales_w), strict=True):
        result = (
            result if size == extent else _weights(kernel, extent, size, align_corners, scale, result) @ result
        ).mT
    return result.contiguous().to(grad.dtype)


RULES: Rules = {
    aten._upsample_bilinear2d_aa.default: partial(_antialiased, _triangle),
    aten._upsample_bicubic2d_aa.default: partial(_antialiased, _cubic),
    aten._upsample_bilinear2d_aa_backward.default: partial(_antialiased_backward, _triangle),
    aten._upsample_bicubic2d_aa_backward.default: partial(_antialiased_backward, _cubic),
}
