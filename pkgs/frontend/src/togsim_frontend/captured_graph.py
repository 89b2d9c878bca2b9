"""A graph of ATen ops with plain sizes, as it was captured."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from attrs import frozen


@frozen(eq=False)
class ShapeFamily:
    """The graphs that one with dynamic shapes gives for each call's sizes.

    `probe` gives one of them at other sizes than the first call's, if PyTorch's guards allow any.
    """

    probe: Callable[[], CapturedGraph | None]


@frozen(eq=False)
class CapturedGraph:
    """Each node has the fake CPU tensor that it gave. The graph is compared by identity, so it can key a weak map."""

    module: torch.fx.GraphModule
    family: ShapeFamily | None = None


type GraphRunner = Callable[[CapturedGraph, Sequence[Any]], Sequence[Any]]
