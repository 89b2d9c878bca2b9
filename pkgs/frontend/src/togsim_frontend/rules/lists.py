"""Ops on lists of tensors, as optimizers and gradient clipping use them, one tensor at a time."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from togsim_frontend.rules.common import Rules, aten

_UNARY = (
    "acos asin atan ceil cos cosh erf erfc exp expm1 floor frac lgamma log log10 log1p log2 max round sigmoid sin sinh "
    "tan tanh trunc"
)


def _each(op: Callable[[Tensor], Tensor], tensors: Sequence[Tensor]) -> list[Tensor]:
    return [op(x) for x in tensors]


def _norms(tensors: Sequence[Tensor], ord: float = 2, dtype: torch.dtype | None = None) -> list[Tensor]:
    return _each(partial(torch.linalg.vector_norm, ord=ord, dtype=dtype), tensors)


RULES: Rules = {
    **{getattr(aten, f"_foreach_{name}").default: partial(_each, getattr(torch, name)) for name in _UNARY.split()},
    aten._foreach_zero.default: partial(_each, torch.zeros_like),
    aten._foreach_norm.Scalar: _norms,
}
