"""Captures a model a module at a time, so that layers which do the same are traced and lowered once."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from functools import partial
from types import FunctionType
from typing import Any
from unittest import mock

import torch
from torch import nn


def _call(module: nn.Module, /, *arguments: Any, **keywords: Any) -> Any:
    return type(module).forward(module, *arguments, **keywords)


def _pieces(module: nn.Module, layers: Collection[nn.Module]) -> Iterator[nn.Module]:
    """The layers, and the largest modules that hold none."""
    if module in layers or not (isinstance(module, nn.ModuleList) or any(each in layers for each in module.modules())):
        yield module
    else:
        yield from (piece for child in module.children() for piece in _pieces(child, layers))


class Piecewise(nn.Module):
    """Runs a model as a graph for each of its `layers` and other modules, with the ops between them one by one.

    Dynamo's guards decide whether a layer can take an earlier one's graph.
    """

    def __init__(self, model: nn.Module, layers: Collection[nn.Module]) -> None:
        super().__init__()
        self.model = model
        self._pieces = list(dict.fromkeys(_pieces(model, set(layers))))
        # Dynamo keeps its traces on the code object, so with a copy they last as long as this model does.
        call = FunctionType(_call.__code__.replace(), globals())
        self._compiled: Callable[..., Any] = torch.compile(call, backend="togsim")

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(self, *inputs: Any) -> Any:
        with ExitStack() as patches:
            for piece in self._pieces:
                patches.enter_context(mock.patch.object(piece, "forward", partial(self._compiled, piece)))
            return self.model(*inputs)
