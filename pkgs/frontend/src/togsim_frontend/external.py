"""A torch operator for a kernel that is written elsewhere. The frontend gives it buffers, and keeps it in order."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

# What each kernel means in eager PyTorch: from its tensors to new versions of those that it writes.
_ON_HOST: dict[str, Callable[..., list[Tensor]]] = {}


@torch.library.custom_op("togsim::external", mutates_args=())
def _external(tensors: list[Tensor], name: str, outputs: list[int]) -> list[Tensor]:
    return _ON_HOST[name](*tensors)


@_external.register_fake
def _results(tensors: list[Tensor], name: str, outputs: list[int]) -> list[Tensor]:
    return [tensors[place].new_empty(tensors[place].shape) for place in outputs]


EXTERNAL = torch.ops.togsim.external


def external_operator(name: str, outputs: Sequence[int], on_host: Callable[..., list[Tensor]]) -> Callable[..., None]:
    """A function that updates its tensors at the places `outputs`. In a graph it is an `ExternalOp` of this name."""
    _ON_HOST[name] = on_host

    def run(*tensors: Tensor) -> None:
        for place, result in zip(outputs, EXTERNAL(list(tensors), name, list(outputs)), strict=True):
            tensors[place].copy_(result)

    return run
