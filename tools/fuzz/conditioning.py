"""Decides whether every correct implementation of a step must agree with eager PyTorch.

A value is exact when no order of operations can change a bit of it, and only such values reach a comparison, a rounding
or an index. Any other value has shadows: fp64 twins that suffer a rounding error of random sign at every step. A step
whose shadows stray by half of any element's tolerance is ill-conditioned, and stays out of the program.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from enum import Enum, auto

import torch
from attrs import frozen

from togsim_debugging import Tolerance, difference

# Shares of an element's magnitude plus that of its neighbours.
TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}

_SHADOWS = 4
_LARGEST = 1e4
_GRAINS = tuple(2.0**-bits for bits in range(13))


class Kind(Enum):
    MOVE = auto()  # picks among its operands
    DECISION = auto()  # jumps when an operand changes by a bit
    POLYNOMIAL = auto()  # sums of products, each operand at most once in a product
    ACCUMULATION = auto()  # a polynomial whose partial sums are rounded to the result's own type
    SMOOTH = auto()


class Unfit(Exception):
    """The step does not suit its operands."""


@frozen(eq=False)
class Value:
    name: str
    tensor: torch.Tensor
    shadows: tuple[torch.Tensor, ...] = ()

    @property
    def exact(self) -> bool:
        return not self.shadows

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape)

    @property
    def dtype(self) -> torch.dtype:
        return self.tensor.dtype

    def shadow(self, number: int) -> torch.Tensor:
        if self.shadows:
            return self.shadows[number]
        return self.tensor.double() if self.tensor.is_floating_point() else self.tensor


def derive(name: str, step: Callable[..., torch.Tensor], operands: Sequence[Value], kind: Kind) -> Value:
    """Runs a step in eager PyTorch. Raises Unfit unless it is well-conditioned."""
    result = step(*(operand.tensor for operand in operands))
    exact = all(operand.exact for operand in operands)
    if kind is Kind.DECISION or not result.is_floating_point():
        if not exact:
            raise Unfit
        return Value(name, result)
    if not _peak(result) <= _LARGEST:
        raise Unfit
    if kind is Kind.MOVE and exact:
        return Value(name, result)
    reach = sum(_peak(operand.tensor) for operand in operands if operand.dtype.is_floating_point)
    if kind in (Kind.POLYNOMIAL, Kind.ACCUMULATION):
        floats = [operand.dtype.is_floating_point for operand in operands]
        sizes = [
            operand.shadow(0).abs() if real else operand.tensor for operand, real in zip(operands, floats, strict=True)
        ]
        reach = max(reach, _peak(step(*sizes)))
        grain = math.prod(_grain(operand.tensor) for operand in operands)
        if exact and 0 < reach * torch.finfo(result.dtype).eps <= grain:
            return Value(name, result)
        if kind is Kind.ACCUMULATION and result.dtype.itemsize < 4:
            raise Unfit
    shadows = tuple(step(*(operand.shadow(number) for operand in operands)).double() for number in range(_SHADOWS))
    if kind is not Kind.MOVE:
        shadows = _rounded(shadows, result.dtype, reach, name)
    straying, share = torch.stack([(shadow - result).abs() for shadow in shadows]).amax(0), TOLERANCES[result.dtype] / 2
    if difference(result.double() + straying, result.double(), Tolerance(share, share)):
        raise Unfit
    return Value(name, result, shadows)


def _rounded(shadows: Sequence[torch.Tensor], dtype: torch.dtype, reach: float, name: str) -> tuple[torch.Tensor, ...]:
    """Adds the error of storing the result, and that of arithmetic on intermediates as large as `reach`."""
    generator = torch.Generator().manual_seed(zlib.crc32(name.encode()))
    arithmetic = 2 * torch.finfo(torch.promote_types(dtype, torch.float32)).eps * reach
    return tuple(
        shadow
        + (shadow.abs() * torch.finfo(dtype).eps / 2 + arithmetic)
        * (torch.randint(2, shadow.shape, generator=generator) * 2 - 1)
        for shadow in shadows
    )


def _peak(tensor: torch.Tensor) -> float:
    return float(tensor.double().abs().max())


def _grain(tensor: torch.Tensor) -> float:
    """The coarsest power of two, up to 1, that divides every element; 0 if there is none to speak of."""
    return next((grain for grain in _GRAINS if not (tensor.double() % grain).any()), 0.0)
