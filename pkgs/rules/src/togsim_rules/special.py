"""Special functions that the vector unit lacks. They are computed in fp64, which leaves room for cancellation."""

import math
from collections.abc import Callable, Sequence
from functools import reduce, wraps
from typing import Any

import torch
from torch import Tensor

from togsim_rules.common import Rules, aten

# The Bernoulli numbers B2, B4 and so on, for Stirling's series, which is exact to fp64 from _SHIFT upwards.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)
_SHIFT = 10


def _in_float64(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The last argument is the tensor."""

    @wraps(function)
    def rule(*arguments: Any) -> Tensor:
        *others, x = arguments
        return function(*others, x.double()).to(torch.result_type(x, 1.0))

    return rule


def _polynomial(coefficients: Sequence[float], x: Tensor) -> Tensor:
    """The constant comes first."""
    return reduce(lambda total, each: total * x + each, coefficients[-2::-1], torch.full_like(x, coefficients[-1]))


def _steps(x: Tensor) -> Tensor:
    return x.unsqueeze(-1) + torch.arange(_SHIFT)


def _lgamma(x: Tensor) -> Tensor:
    positive = torch.where(x < 0, 1 - x, x)
    far = positive + _SHIFT
    series = _polynomial([each / (2 * k * (2 * k - 1)) for k, each in enumerate(_BERNOULLI, 1)], far**-2) / far
    value = (far - 0.5) * far.log() - far + math.log(math.tau) / 2 + series - _steps(positive).log().sum(-1)
    reflected = math.log(math.pi) - (math.pi * (x - x.round())).sin().abs().log() - value
    return torch.where(x.isinf(), math.inf, torch.where(x < 0, reflected, value))


def _cotangent_derivative(order: int) -> list[float]:
    """As a polynomial in the cotangent c, whose own derivative is -1 - c^2."""
    polynomial = [0.0, 1.0]
    for _ in range(order):
        slope = [power * each for power, each in enumerate(polynomial)][1:]
        polynomial = [-low - high for low, high in zip([*slope, 0, 0], [0, 0, *slope], strict=True)]
    return polynomial


def _polygamma(order: int, x: Tensor) -> Tensor:
    positive, sign = torch.where(x < 0, 1 - x, x), (-1) ** (order + 1)
    far, factorial = positive + _SHIFT, float(math.factorial(order))
    terms = [each * math.factorial(2 * k + order - 1) / math.factorial(2 * k) for k, each in enumerate(_BERNOULLI, 1)]
    leading = factorial / order if order else -far.log()
    tail = (factorial / 2 / far + _polynomial(terms, far**-2) * far**-2 + leading) * far**-order
    value = sign * (tail + factorial * (_steps(positive) ** -(order + 1)).sum(-1))
    cotangent = (math.pi * (x - x.round())).tan().reciprocal()
    reflected = -sign * value - math.pi ** (order + 1) * _polynomial(_cotangent_derivative(order), cotangent)
    reflected = torch.where(x == x.round(), sign * math.inf if order else math.nan, reflected)
    if order > 1:
        # Eager PyTorch's zeta function has no value at infinity.
        value = torch.where(x == math.inf, math.nan, value)
    return torch.where(x < 0, reflected, value if order else torch.where(x == 0, -1 / x, value))


def _erfinv(x: Tensor) -> Tensor:
    """Winitzki's estimate, which is within 0.2%, and three steps of Halley's method."""
    size, logarithm = x.abs(), torch.log1p(-x.abs()) + torch.log1p(x.abs())
    middle = 2 / (math.pi * 0.147) + logarithm / 2
    root = ((middle * middle - logarithm / 0.147).sqrt() - middle).clamp(min=0).sqrt()
    for _ in range(3):
        error = torch.where(size < 0.5, root.erf() - size, 1 - size - root.erfc())
        root = root - error / (2 / math.sqrt(math.pi) * (-root * root).exp() + root * error)
    return torch.where(size == 1, math.inf, torch.where(size > 1, math.nan, root)).copysign(x)


def _bessel_i0(x: Tensor) -> Tensor:
    """The mean of exp(x cos t) over half a turn. With 128 midpoints that is exact wherever fp64 does not overflow."""
    cosines = ((torch.arange(128, dtype=x.dtype) + 0.5) * (math.pi / 128)).cos()
    return torch.where(x.isinf(), math.nan, (x.unsqueeze(-1) * cosines).exp().mean(-1))


def _frexp(x: Tensor) -> tuple[Tensor, Tensor]:
    """Scaling by 2^54 makes a subnormal number normal."""
    tiny = x.double().abs() < torch.finfo(torch.float64).tiny
    bits = torch.where(tiny, x.double() * 2.0**54, x.double()).view(torch.int64)
    exponent = (bits >> 52 & 0x7FF) - torch.where(tiny, 1022 + 54, 1022)
    fraction = (bits & ~(0x7FF << 52) | 1022 << 52).view(torch.float64).to(x.dtype)
    ordinary = x.isfinite() & (x != 0)
    return torch.where(ordinary, fraction, x), torch.where(ordinary, exponent, 0).int()


RULES: Rules = {
    aten.lgamma.default: _in_float64(_lgamma),
    aten.digamma.default: _in_float64(lambda x: _polygamma(0, x)),
    aten.polygamma.default: _in_float64(_polygamma),
    aten.erfinv.default: _in_float64(_erfinv),
    aten.i0.default: _in_float64(_bessel_i0),
    aten.frexp.Tensor: _frexp,
}
