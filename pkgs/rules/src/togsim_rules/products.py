"""Products that become `mm` and `bmm`, and so reach the arrays; and distances between rows."""

from collections.abc import Sequence

import torch
from torch import Tensor

from togsim_rules.common import Rules, aten


def _matrix_vector(matrix: Tensor, vector: Tensor) -> Tensor:
    return torch.mm(matrix, vector.unsqueeze(1)).squeeze(1)


def _addbmm(bias: Tensor, x: Tensor, y: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    if not x.is_floating_point():
        alpha, beta = int(alpha), int(beta)
    return torch.addmm(bias, x.transpose(0, 1).flatten(1), y.flatten(0, 1), beta=beta, alpha=alpha)


def _trilinear(
    first: Tensor,
    second: Tensor,
    third: Tensor,
    new_in_first: Sequence[int],
    new_in_second: Sequence[int],
    new_in_third: Sequence[int],
    summed: Sequence[int],
    unroll_dim: int = 1,
) -> Tensor:
    """Each operand lacks some of the same axes."""
    axes = range(first.ndim + len(new_in_first))
    lacking = (new_in_first, new_in_second, new_in_third, summed)
    *operands, result = ("".join(chr(ord("a") + axis) for axis in axes if axis not in each) for each in lacking)
    return torch.einsum(f"{','.join(operands)}->{result}", first, second, third)


def _distances(x: Tensor, y: Tensor, p: float, compute_mode: int | None = None) -> Tensor:
    norms: Tensor = torch.linalg.vector_norm(x.unsqueeze(-2) - y.unsqueeze(-3), p, -1)
    return norms


def _pair_distances(x: Tensor, p: float = 2) -> Tensor:
    first, second = torch.triu_indices(len(x), len(x), 1)
    norms: Tensor = torch.linalg.vector_norm(x[first] - x[second], p, -1)
    return norms


RULES: Rules = {
    aten.mv.default: _matrix_vector,
    aten.addbmm.default: _addbmm,
    aten._trilinear.default: _trilinear,
    aten._cdist_forward.default: _distances,
    aten._pdist_forward.default: _pair_distances,
}
