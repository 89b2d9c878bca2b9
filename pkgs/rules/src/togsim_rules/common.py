"""What the rules share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

aten, prims = torch.ops.aten, torch.ops.prims

type Rules = Mapping[Any, Callable[..., Any]]


def per_axis(values: int | Sequence[int], rank: int) -> list[int]:
    """PyTorch lets one number stand for every spatial axis."""
    values = [values] if isinstance(values, int) else [int(value) for value in values]
    return values * rank if len(values) == 1 else values


def along(vector: Tensor, dim: int, rank: int) -> Tensor:
    """A vector as one axis of a tensor whose other axes have extent 1."""
    return vector.reshape([-1 if axis == dim % rank else 1 for axis in range(rank)])


def widened(x: Tensor) -> Tensor:
    """Sums of 16-bit floats are taken in fp32."""
    return x.float() if x.dtype in (torch.float16, torch.bfloat16) else x
