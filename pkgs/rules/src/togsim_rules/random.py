"""Random ops in terms of `rand`, `randn` and `randint`, which the vector unit computes."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decompositions

from togsim_rules.common import Rules, aten, prims, widened


def _default_generator(rule: Callable[..., Tensor]) -> Callable[..., Any]:
    """The NPU's keys come from PyTorch's default generator, so an op that names another one is left to be refused."""

    @wraps(rule)
    def guarded(*arguments: Any, generator: torch.Generator | None = None, **options: Any) -> Any:
        return rule(*arguments, **options) if generator is None else NotImplemented

    return guarded


def _unit(like: Tensor) -> Tensor:
    return torch.rand(like.shape, dtype=torch.promote_types(like.dtype, torch.float32))


def _bernoulli(x: Tensor, p: Tensor | float | None = None) -> Tensor:
    return (_unit(x) < (x if p is None else p)).to(x.dtype)


def _uniform(x: Tensor, low: float = 0, high: float = 1) -> Tensor:
    """A 16-bit result that rounds up to `high` becomes `low`, as in eager PyTorch."""
    value = (_unit(x) * (high - low) + low).to(x.dtype)
    return value if widened(x).dtype == x.dtype else torch.where(value >= x.new_full([], high), low, value)


def _dropout(x: Tensor, p: float, train: bool | None) -> Any:
    if train is False or p in (0, 1):
        return decompositions.native_dropout(x, p, train is not False)
    kept = _unit(x) >= p
    return x * kept * (1 / (1 - p)), kept


def _normal(shape: Sequence[int], *, mean: float, std: float, dtype: torch.dtype, **placement: Any) -> Tensor:
    return (torch.randn(shape, dtype=torch.promote_types(dtype, torch.float32)) * std + mean).to(dtype)


def _normal_like(x: Tensor, mean: float = 0, std: float = 1) -> Tensor:
    return _normal(x.shape, mean=mean, std=std, dtype=x.dtype)


def _geometric(x: Tensor, p: float) -> Tensor:
    return (torch.log1p(-_unit(x)) / math.log1p(-p) + 1).floor().to(x.dtype)


def _exponential(x: Tensor, lambd: float = 1) -> Tensor:
    """It is never 0, which a caller may divide by."""
    return (-torch.log1p(-_unit(x)) / lambd).clamp(min=torch.finfo(x.dtype).tiny).to(x.dtype)


def _cauchy(x: Tensor, median: float = 0, sigma: float = 1) -> Tensor:
    return (median + sigma * torch.tan(math.pi * (_unit(x) - 0.5))).to(x.dtype)


def _log_normal(x: Tensor, mean: float = 1, std: float = 2) -> Tensor:
    return _normal_like(widened(x), mean, std).exp().to(x.dtype)


def _permutation(count: int, *, dtype: torch.dtype | None = None, **placement: Any) -> Tensor:
    return torch.randint(0, 1 << 62, [count]).argsort().to(dtype or torch.int64)


def _multinomial(weights: Tensor, count: int, replacement: bool = False) -> Tensor:
    """Without replacement, the winners of a race of exponential clocks; with it, by the inverse distribution."""
    weights = widened(weights)
    if not replacement:
        speeds = torch.where(weights > 0, weights / -torch.log1p(-_unit(weights)), -1)
        return speeds.argmax(-1, keepdim=True) if count == 1 else speeds.topk(count).indices
    totals = weights.double().cumsum(-1)
    draws = (1 - torch.rand(*weights.shape[:-1], count, dtype=totals.dtype)) * totals[..., -1:]
    return torch.searchsorted(totals, draws)


_DRAWS: Rules = {
    aten.bernoulli.default: _bernoulli,
    aten.bernoulli.p: _bernoulli,
    aten.bernoulli.Tensor: _bernoulli,
    aten.uniform.default: _uniform,
    prims.normal.default: _normal,
    aten.normal_functional.default: _normal_like,
    aten.native_dropout.default: _dropout,
    aten.exponential.default: _exponential,
    aten.cauchy.default: _cauchy,
    aten.log_normal.default: _log_normal,
    aten.geometric.default: _geometric,
    aten.randperm.default: _permutation,
    aten.multinomial.default: _multinomial,
}
RULES: Rules = {op: _default_generator(rule) for op, rule in _DRAWS.items()}
