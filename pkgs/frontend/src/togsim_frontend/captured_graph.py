"""A captured graph with plain sizes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from attrs import define, field


@define(eq=False)
class Family:
    """The graphs that one with dynamic shapes gives for each call's sizes.

    `probe` is one of them at other sizes than the first call's. `memory` is the compiler's, by target.
    """

    probe: Graph | None
    memory: dict[Any, Any] = field(factory=dict)


@define(eq=False)
class Graph:
    """One captured graph, on fake CPU tensors. It is compared by identity, so it can key a weak dictionary."""

    module: torch.fx.GraphModule
    example_inputs: Sequence[Any]
    family: Family | None = None

    def blank_outputs(self) -> list[Any]:
        """What the graph returns, as meta tensors."""
        traced: Any = torch.fx.map_arg(self.module.graph.output_node().args[0], lambda node: node.meta["val"])
        return [blank_like(value, "meta") if isinstance(value, torch.Tensor) else value for value in traced]


def blank_like(traced: torch.Tensor, device: str) -> torch.Tensor:
    """A tensor of the same layout with every bit set, which no one will take for a computed value."""
    blank = torch.empty_strided(traced.shape, traced.stride(), dtype=traced.dtype, device=device)
    if not blank.is_meta:
        torch.empty(0, dtype=torch.uint8, device=device).set_(blank.untyped_storage()).fill_(0xFF)
    return blank
