"""Compares what the NPU computed with what eager PyTorch computes."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import torch
from attrs import frozen

# Shares of an output's largest magnitude. Sums run in another order than PyTorch's, so floats cannot be equal.
_TOLERANCES = {torch.float64: 1e-6, torch.float32: 1e-3, torch.float16: 1e-2, torch.bfloat16: 5e-2}


@frozen
class Verdict:
    matches: bool
    summary: str


def compare(actual: Mapping[str, Any], expected: Mapping[str, Any], oracle: str = "eager PyTorch") -> Verdict:
    """Compares named nests of tensors. Integers, NaNs and infinities must be equal, and other floats close."""
    actuals, expecteds = (
        dict(leaf for name, nest in named.items() for leaf in _leaves(nest, name)) for named in (actual, expected)
    )
    if actuals.keys() != expecteds.keys():
        return Verdict(False, f"the NPU gives {', '.join(actuals)}, and PyTorch gives {', '.join(expecteds)}")
    worst = 0.0
    for name, want in expecteds.items():
        got = actuals[name]
        if (got.shape, got.dtype) != (want.shape, want.dtype):
            return Verdict(False, f"{name} is {_describe(got)}, and PyTorch's is {_describe(want)}")
        errors = relative_errors(got, want)
        wrong = errors > _TOLERANCES.get(want.dtype, 0)
        if wrong.any():
            at = tuple(int(index) for index in torch.unravel_index(errors.argmax(), errors.shape))
            return Verdict(
                False,
                f"{name} differs from {oracle} in {int(wrong.sum()):,} of {want.numel():,} elements; "
                f"at {list(at)} it is {got[at].item()}, and should be {want[at].item()}",
            )
        worst = max(worst, float(errors.max()) if errors.numel() else 0)
    return Verdict(True, f"matches {oracle}; the largest error is {worst:.1e} of the largest value")


def relative_errors(got: torch.Tensor, want: torch.Tensor) -> torch.Tensor:
    if not want.is_floating_point() or not want.numel():
        return (got != want).double()
    got, want = got.double(), want.double()
    scale = want.nan_to_num(0, 0, 0).abs().max().clamp(min=torch.finfo(torch.float32).tiny)
    equal = (got == want) | (got.isnan() & want.isnan())
    return ((got - want).abs() / scale).nan_to_num(torch.inf, torch.inf).masked_fill(equal, 0)


def _leaves(value: Any, name: str) -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor | bool | int | float):
        yield name, torch.as_tensor(value).detach()
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, f"{name}[{key!r}]")
    elif isinstance(value, tuple | list):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{name}[{index}]")
    elif is_dataclass(value):
        for field in fields(value):
            yield from _leaves(getattr(value, field.name), f"{name}.{field.name}")


def _describe(tensor: torch.Tensor) -> str:
    return f"{list(tensor.shape)} {tensor.dtype}"
