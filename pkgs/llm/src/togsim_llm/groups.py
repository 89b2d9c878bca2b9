"""A step's tokens lie in one row. Layers with state take them apart by group of sequences, and join their results."""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor, nn

from togsim_serving import Sequences


class Group:
    """What a layer may know of some sequences. Their length is not part of it, so that one trace serves any."""

    def __init__(self, sequences: Sequences) -> None:
        self.count, self.tokens, self.is_fresh = sequences.count, sequences.tokens, sequences.is_fresh


def split(row: Tensor, groups: Sequence[Group]) -> list[Tensor]:
    """From 1 x tokens x ..., to sequences x tokens x ... for each group."""
    parts, start = [], 0
    for group in groups:
        end = start + group.count * group.tokens
        parts.append(row[0, start:end].view(group.count, group.tokens, *row.shape[2:]))
        start = end
    return parts


def join(parts: Sequence[Tensor], tokens: int) -> Tensor:
    """The reverse, with zeros for the padding up to so many tokens."""
    rows = [part.flatten(0, 1) for part in parts]
    if padding := tokens - sum(len(row) for row in rows):
        rows.append(rows[0].new_zeros(padding, *rows[0].shape[1:]))
    return (torch.cat(rows) if len(rows) > 1 else rows[0])[None]


def override(module: nn.Module, methods: type) -> None:
    """Gives the module another class's methods. Like modules get one class, so they still share a trace."""
    module.__class__ = _subclass(type(module), methods)  # type: ignore[arg-type]


@cache
def _subclass(kind: type, methods: type) -> type:
    return type(kind.__name__, (methods, kind), {})
