"""Runs a graph in eager PyTorch, taking over each value that the NPU stored. So no error is carried downstream."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.fx import Node

type Judge = Callable[[Node, torch.Tensor, set[torch.dtype]], None]

# The NPU draws other numbers than PyTorch does.
_RANDOM = (torch.ops.aten.rand, torch.ops.aten.randn, torch.ops.aten.randint)


def _sorted(x: torch.Tensor, dim: int = -1, descending: bool = False, stable: bool | None = None) -> Any:
    return torch.sort(x, stable=True, dim=dim, descending=descending)


def _top(x: torch.Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    return tuple(each.narrow(dim, 0, k).contiguous() if x.ndim else each for each in _sorted(x, dim, largest))


# PyTorch leaves the order of ties open, and the NPU keeps them as they came.
_STABLE: Mapping[Any, Callable[..., Any]] = {torch.ops.aten.sort: _sorted, torch.ops.aten.topk: _top}


class Replay(torch.fx.Interpreter):
    """`judge` gets each stored node, PyTorch's value for it, and the types that its work passed through."""

    def __init__(self, module: torch.fx.GraphModule, stored: Mapping[str, torch.Tensor], judge: Judge) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.taken: dict[Node, torch.Tensor] = {}
        self._stored, self._judge = stored, judge
        self._random: set[Node] = set()
        self._types: dict[Node, set[torch.dtype]] = {}

    def call_function(self, target: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return _STABLE.get(getattr(target, "overloadpacket", None), target)(*args, **kwargs)

    def run_node(self, n: Node) -> Any:
        value = super().run_node(n)
        types = {dtype for each in n.all_input_nodes for dtype in self._types[each]}
        types |= {value.dtype} if isinstance(value, torch.Tensor) and n.op == "call_function" else set()
        random = getattr(n.target, "overloadpacket", None) in _RANDOM or not self._random.isdisjoint(n.all_input_nodes)
        stored = self._stored.get(n.name)
        if stored is None or not isinstance(value, torch.Tensor) or stored.shape != value.shape:
            self._types[n] = types
            self._random |= {n} if random else set()
            return value
        if not random:
            self._judge(n, value, types)
        self._types[n] = set()
        # Later views count on PyTorch's strides.
        self.taken[n] = stored if stored.stride() == value.stride() else torch.empty_like(value).copy_(stored)
        return self.taken[n]
