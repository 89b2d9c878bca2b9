"""Tells how much memory each eager op is about to take."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only


class BeforeAllocating(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """Within it, `notify` gets the bytes of an op's results before the op runs, where shapes alone decide them."""

    supports_higher_order_operators = True

    def __init__(self, notify: Callable[[int], None]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._notify = notify

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, size_bytes = kwargs or {}, 0
        if getattr(func, "namespace", "") == "aten" and not func.is_view and not func._schema.is_mutable:
            # An op that has no meta kernel, or that refuses these arguments, says so itself when it really runs.
            with suppress(NotImplementedError, RuntimeError, ValueError, IndexError, TypeError, AssertionError):
                size_bytes = _result_bytes(func, args, kwargs)
        self._notify(size_bytes)
        return func(*args, **kwargs)


def _result_bytes(func: Any, args: Any, kwargs: dict[str, Any]) -> int:
    args, kwargs = tree_map_only(torch.Tensor, lambda tensor: tensor.to("meta"), (args, kwargs))
    if any(argument.name == "device" for argument in func._schema.arguments):
        kwargs["device"] = torch.device("meta")
    return sum(each.nbytes for each in tree_leaves(func(*args, **kwargs)) if isinstance(each, torch.Tensor))
