"""The product with 2:4 sparse weights, as an op."""

from typing import Any

import torch
from torch import Tensor

# Of each so many weights along K, so many are kept. A byte has the two-bit positions of four.
GROUP, KEPT, INDICES_PER_BYTE = 4, 2, 4


def _result_type(x: Tensor) -> torch.dtype:
    return torch.int32 if not x.is_floating_point() else torch.float32 if x.itemsize == 1 else x.dtype


def dense(kept: Tensor, indices: Tensor) -> Tensor:
    """All three have K first."""
    shifts = torch.arange(0, 8, 8 // INDICES_PER_BYTE, dtype=torch.uint8, device=kept.device)
    positions = (indices[:, None] >> shifts[:, None] & GROUP - 1).reshape(-1, KEPT, 1, kept.shape[1])
    is_here = positions == torch.arange(GROUP, device=kept.device)[:, None]
    first, second = kept.reshape(positions.shape).unbind(1)
    return torch.where(is_here[:, 0], first, torch.where(is_here[:, 1], second, torch.zeros_like(second))).flatten(0, 1)


@torch.library.custom_op("togsim::sparse_matmul", mutates_args=())
def _sparse_matmul(x: Tensor, kept: Tensor, indices: Tensor) -> Tensor:
    dtype = _result_type(x)
    return torch.mm(x.to(dtype), dense(kept.to(dtype), indices))


@_sparse_matmul.register_fake
def _sparse_result(x: Tensor, kept: Tensor, indices: Tensor) -> Tensor:
    return x.new_empty(x.shape[0], kept.shape[1], dtype=_result_type(x))


def _remember(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[1:])


def _gradients(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    """The weights are frozen. Along N they have no pattern, so this product is dense."""
    kept, indices = ctx.saved_tensors
    return grad @ dense(kept.to(grad.dtype), indices).T, None, None


_sparse_matmul.register_autograd(_gradients, setup_context=_remember)
SPARSE_MATMUL = torch.ops.togsim.sparse_matmul
