"""A graph of ATen ops with plain sizes, as it was captured."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from attrs import frozen
from torch.utils._pytree import tree_leaves


@frozen(eq=False)
class CapturedGraph:
    """Each node has the fake CPU tensor that it gave. The graph is compared by identity, so it can key a weak map.

    A graph with dynamic shapes has `size_classes`, which gives, for each class that its sizes lie in, the same graph at
    the bottom and at the top of that class. The widest class comes first.

    No Python code sees the results of a graph that `is_whole_model`, so a mode without values need not compute them.
    In a graph for inference, `weights` numbers the inputs that are the model's parameters and buffers.
    """

    module: torch.fx.GraphModule
    size_classes: Callable[[], Iterator[tuple[CapturedGraph, CapturedGraph]]] | None = None
    is_whole_model: bool = False
    weights: tuple[int, ...] = ()


def has_integers(graph: CapturedGraph) -> bool:
    """Whether any of its tensors could be an index."""
    modules = (each for each in graph.module.modules() if isinstance(each, torch.fx.GraphModule))
    values = tree_leaves([node.meta.get("val") for module in modules for node in module.graph.nodes])
    return any(isinstance(x, torch.Tensor) and not (x.is_floating_point() or x.dtype is torch.bool) for x in values)


type GraphRunner = Callable[[CapturedGraph, Sequence[Any]], Sequence[Any]]
