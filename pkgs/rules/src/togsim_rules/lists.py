"""Ops on lists of tensors, as optimizers and gradient clipping use them, one tensor at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from togsim_rules.common import Rules, aten

_UNARY = (
    "acos asin atan ceil cos cosh erf erfc exp expm1 floor frac lgamma log log10 log1p log2 max round sigmoid sin sinh "
    "tan tanh trunc"
)


# Inductor has these with one number for all tensors, and not with a list of numbers.
_WITH_NUMBERS = "add sub mul div pow clamp_min clamp_max lerp"


def _each(op: Callable[..., Tensor], *lists: Sequence[Any]) -> list[Tensor]:
    return [op(*arguments) for arguments in zip(*lists, strict=True)]


def _scaled(op: Callable[..., Tensor], base: Tensor, first: Tensor, second: Tensor, value: float) -> Tensor:
    return op(base, first, second, value=value)


def _norms(tensors: Sequence[Tensor], ord: float = 2, dtype: torch.dtype | None = None) -> list[Tensor]:
    return _each(partial(torch.linalg.vector_norm, ord=ord, dtype=dtype), tensors)


RULES: Rules = {
    **{getattr(aten, f"_foreach_{name}").default: partial(_each, getattr(torch, name)) for name in _UNARY.split()},
    **{
        getattr(aten, f"_foreach_{name}").ScalarList: partial(_each, getattr(torch, name))
        for name in _WITH_NUMBERS.split()
    },
    aten._foreach_maximum.ScalarList: partial(_each, torch.clamp_min),
    aten._foreach_minimum.ScalarList: partial(_each, torch.clamp_max),
    aten._foreach_addcmul.ScalarList: partial(_each, partial(_scaled, torch.addcmul)),
    aten._foreach_addcdiv.ScalarList: partial(_each, partial(_scaled, torch.addcdiv)),
    aten._foreach_zero.default: partial(_each, torch.zeros_like),
    aten._foreach_norm.Scalar: _norms,
}
