"""Compares all that a model computed or changed on the NPU with what it does in eager PyTorch."""

from collections.abc import Collection, Iterator, Mapping, Set
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch

from togsim_debugging.comparison import Tolerance, difference, tolerances
from togsim_report import Verdict

# Sums run in another order than PyTorch's, and each layer inherits the errors of those before it.
MODEL_TOLERANCES = tolerances(float64=1e-6, float32=1e-3, float16=1e-2, bfloat16=5e-2, complex64=1e-3, complex128=1e-6)
_NO_STATE = (str, bytes, type, ModuleType, FunctionType, MethodType, torch.fx.Graph)
_OF_EVERY_MODULE = frozenset(vars(torch.nn.Module()))


def compare(
    actuals: Mapping[str, torch.Tensor],
    expecteds: Mapping[str, torch.Tensor],
    oracle: str = "eager PyTorch",
    random: Set[str] = frozenset(),
    least_share: float = 0,
) -> Verdict:
    """Compares tensors by their names. The `random` ones can only have the right shape, and be numbers.

    No float is held to a tolerance below `least_share`.
    """
    errors = [f"the NPU's run has no {name}, and {oracle}'s does" for name in expecteds if name not in actuals]
    not_compared, compared, worst = [], 0, 0.0
    for name, want in expecteds.items():
        if (got := actuals.get(name)) is None:
            continue
        if (got.shape, got.dtype) != (want.shape, want.dtype):
            errors.append(f"{name} is {_describe(got)}, and {oracle}'s is {_describe(want)}")
        elif name not in random:
            share = max(MODEL_TOLERANCES.get(want.dtype, Tolerance()).relative, least_share)
            found = difference(got.to_dense(), want.to_dense(), Tolerance(share, share))
            errors += [f"{name} differs from {oracle}: {found}"] if found else []
            compared, worst = compared + 1, max(worst, found.largest_error)
        elif got.isnan().any() and not want.isnan().any():
            errors.append(f"{name} has NaNs among its random values, and {oracle}'s has none")
        else:
            not_compared.append(f"{name} depends on a random op")
    return Verdict(oracle, compared, worst, tuple(errors), tuple(not_compared))


def named_tensors(objects: Mapping[str, Any]) -> dict[str, torch.Tensor]:
    """The tensors, arrays and numbers within any objects, by their paths."""
    return dict(leaf for name, value in objects.items() for leaf in _leaves(value, name))


def _leaves(value: Any, name: str, around: frozenset[int] = frozenset()) -> Iterator[tuple[str, torch.Tensor]]:
    """`around` has the objects that hold it, to end a cycle."""
    if isinstance(value, torch.Tensor):
        yield name, value
    elif isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
        yield name, torch.from_numpy(np.array(value))
    elif isinstance(value, bool | int | float):
        yield name, torch.tensor(value if abs(value) < 1 << 62 else float(value))
    elif id(value) not in around and not isinstance(value, _NO_STATE):
        for step, item in _parts(value):
            yield from _leaves(item, name + step, around | {id(value)})


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, torch.nn.Module):
        own = {key: item for key, item in vars(value).items() if key not in _OF_EVERY_MODULE}
        named = (*value.named_parameters(recurse=False), *value.named_buffers(recurse=False), *value.named_children())
        yield from ((f".{key}", item) for key, item in (*own.items(), *named))
    elif isinstance(value, Mapping):
        yield from (
            (f"[{key!r}]" if isinstance(key, str | int) else f"[#{n}]", value[key]) for n, key in enumerate(value)
        )
    elif isinstance(value, Collection) and not isinstance(value, Set | range):
        yield from ((f"[{index}]", item) for index, item in enumerate(value))
    else:
        slots = (slot for kind in type(value).__mro__ for slot in vars(kind).get("__slots__", ()))
        keys = [*getattr(value, "__dict__", ()), *(slot for slot in slots if not slot.startswith("__"))]
        yield from ((f".{key}", getattr(value, key, None)) for key in keys)


def _describe(tensor: torch.Tensor) -> str:
    return f"{list(tensor.shape)} {tensor.dtype}"
