"""PyTorch's own operator database, as entries with a few sample calls each."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cache
from itertools import islice
from typing import Any

import torch
from attrs import frozen
from torch._subclasses import FakeTensorMode
from torch.testing._internal import common_methods_invocations
from torch.utils._pytree import tree_leaves, tree_map_only

# A suite is a dtype, or the backward pass in float32.
GRADIENTS = "gradients"
SUITES = ("float32", "int32", GRADIENTS, "bfloat16", "float16", "float64", "int64", "int8", "uint8", "bool")
_OTHER_FAMILIES = ("linalg", "fft", "special", "signal", "masked.", "sparse", "jiterator")
# Which of several equal elements these point to is unspecified.
_ORDER_STATISTICS = ("kthvalue", "topk", "median", "nanmedian")
# Repeating makes ties for those. Eager PyTorch reads out of bounds if segments no longer add up to their tensor.
_NOT_ENLARGED = (*_ORDER_STATISTICS, "mode", "_segment_reduce")

_LARGE_ELEMENTS, _MOST_GROWTH = 1 << 17, 32

type Call = tuple[tuple[Any, ...], dict[str, Any]]


@frozen
class Entry:
    """`defined` is false where the op leaves the values of its result unspecified, as `empty` does."""

    function: Callable[..., Any]
    calls: list[Call]
    defined: bool


@cache
def _operators() -> Mapping[str, Any]:
    # The database seeds the generator inside each random op, which is host work that no model does.
    vars(common_methods_invocations)["wrapper_set_seed"] = lambda op, *args, **kwargs: op(*args, **kwargs)
    return {op.full_name: op for op in common_methods_invocations.op_db if not op.name.startswith(_OTHER_FAMILIES)}


def _dtype(suite: str) -> torch.dtype:
    return torch.float32 if suite == GRADIENTS else getattr(torch, suite)


def names(suite: str) -> list[str]:
    """The entries that eager PyTorch has for a suite."""
    return sorted(
        name
        for name, op in _operators().items()
        if op.supports_dtype(_dtype(suite), "cpu") and (suite != GRADIENTS or op.supports_autograd)
    )


def _without_ties(x: torch.Tensor) -> torch.Tensor:
    if len(torch.unique(x)) == x.numel():
        return x
    ranks = x.flatten().argsort(stable=True).argsort() - x.numel() // 2
    return ranks.view(x.shape).to(x.dtype).requires_grad_(x.requires_grad)


def _mode(x: torch.Tensor, dim: int = -1, keepdim: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
    """A mode needs its ties, and may point to any of them. So its index is judged by the element that it points to."""
    values, places = x.mode(dim, keepdim)
    return values, x.gather(dim, places if keepdim or not x.ndim else places.unsqueeze(dim))


def _enlarged(op: Any, call: Call) -> Call | None:
    """The call with the first axis of its input, and of tensors like it, repeated. None if the op refuses that."""
    first = call[0][0]
    if not isinstance(first, torch.Tensor) or not first.ndim or first.layout is not torch.strided:
        return None
    times = -(-_LARGE_ELEMENTS // first.numel()) | 1

    def repeated(x: torch.Tensor) -> torch.Tensor:
        alike = x.ndim == first.ndim and len(x) == len(first)
        return torch.cat([x.detach()] * times).requires_grad_(x.requires_grad) if alike else x

    args, kwargs = tree_map_only(torch.Tensor, repeated, call)
    try:
        with FakeTensorMode(allow_non_fake_inputs=True):
            results = tree_leaves(op.op(*args, **kwargs))
        if sum(x.numel() for x in results if isinstance(x, torch.Tensor)) > _MOST_GROWTH * _LARGE_ELEMENTS:
            return None
        op.op(*deepcopy(args), **deepcopy(kwargs))
    except (RuntimeError, ValueError, IndexError, AssertionError, TypeError):
        return None
    return args, kwargs


def entry(name: str, suite: str, samples: int, large: bool = False) -> Entry:
    """Takes the middle sample of each of `samples` equal parts of the list, since neighbours differ little.

    An input with no element, or with one, often makes a sample trivial. So one of each kind comes on top.
    `large` samples are instead the last that can be enlarged to fill whole tiles of a real chip.
    """
    op = _operators()[name]
    torch.manual_seed(0)
    by_size: dict[int, list[Call]] = {2: [], 1: [], 0: []}
    for each in op.sample_inputs("cpu", _dtype(suite), requires_grad=suite == GRADIENTS):
        size = min(2, each.input.numel()) if isinstance(each.input, torch.Tensor) else 2
        first = _without_ties(each.input) if name in _ORDER_STATISTICS else each.input
        by_size[size].append(((first, *each.args), dict(each.kwargs)))
    if large:
        enlarged = (_enlarged(op, call) for call in by_size[2][::-1] if op.name not in _NOT_ENLARGED)
        return Entry(op.op, list(islice(filter(None, enlarged), samples)), defined="empty" not in name)
    calls = []
    for size, every in by_size.items():
        parts = min(len(every), samples if size == 2 else 1)
        calls += [every[(2 * part + 1) * len(every) // (2 * parts)] for part in range(parts)]
    return Entry(_mode if name == "mode" else op.op, calls, defined="empty" not in name)
