"""What a training step leaves behind in eager PyTorch besides its weights: gradients, and its optimisers' state."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from attrs import define, field
from torch import Tensor
from torch.optim import SGD, Optimizer
from torch.optim.optimizer import register_optimizer_step_pre_hook

from togsim_device import on_host

# A gradient below this many tolerances of the typical one may have either sign on the NPU.
_TOLERANCES_OF_NOISE = 4


def _parameters(optimiser: Optimizer) -> list[Tensor]:
    return [parameter for group in optimiser.param_groups for parameter in group["params"]]


@define(eq=False)
class Steps:
    """Follows the optimisers that step while it is `watching`, so that what they did can be judged and then undone."""

    _before: dict[Optimizer, tuple[dict[Tensor, dict[str, Any]], list[dict[str, Any]]]] = field(factory=dict)
    # For each parameter, the least share of the typical gradient that each of its elements has had.
    _least: dict[Tensor, Tensor] = field(factory=dict)
    _normalised: set[Tensor] = field(factory=set)

    @property
    def optimisers(self) -> list[Optimizer]:
        return list(self._before)

    @contextmanager
    def watching(self) -> Iterator[None]:
        with register_optimizer_step_pre_hook(self._note):
            yield

    def _note(self, optimiser: Optimizer, *_: object) -> None:
        state = {parameter: dict(entries) for parameter, entries in optimiser.state.items()}
        self._before.setdefault(optimiser, (state, [dict(group) for group in optimiser.param_groups]))
        sizes = {
            x: on_host(x.grad).to_dense().detach().float().abs() for x in _parameters(optimiser) if x.grad is not None
        }
        squares = sum(float(size.square().sum()) for size in sizes.values())
        overall = (squares / max(1, sum(size.numel() for size in sizes.values()))) ** 0.5
        for parameter, size in sizes.items():
            share = (size / max(overall, float(size.square().mean().sqrt()))).masked_fill(size == 0, torch.inf)
            self._least[parameter] = torch.minimum(share, self._least.get(parameter, share))
        if not isinstance(optimiser, SGD):
            self._normalised.update(sizes)

    def undecided(self, tolerance: float) -> dict[Any, Tensor]:
        """By storage, the elements that follow from a gradient so near zero that rounding decides its sign.

        Adam takes a whole step in the direction of any gradient, however small.
        """
        masks: dict[Any, Tensor] = {}
        for parameter, least in self._least.items():
            states = [x for each in self._before for x in each.state.get(parameter, {}).values()]
            for x in (parameter.grad, *states, parameter if parameter in self._normalised else None):
                if isinstance(x, Tensor) and x.layout is torch.strided and x.shape == parameter.shape:
                    storage = on_host(x).untyped_storage()
                    whole = masks.setdefault(storage, torch.zeros(storage.nbytes() // x.itemsize, dtype=torch.bool))
                    whole.as_strided(x.shape, x.stride(), x.storage_offset())[...] = (
                        least < _TOLERANCES_OF_NOISE * tolerance
                    )
        return masks

    def undo(self) -> None:
        """The contents of the tensors that they had before are the caller's to restore."""
        for optimiser, (state, groups) in self._before.items():
            optimiser.state.clear()
            optimiser.state.update(state)
            for group, before in zip(optimiser.param_groups, groups, strict=False):
                group.update(before)


def state_of(optimisers: list[Optimizer]) -> list[Any]:
    return [[optimiser.state.get(parameter) for parameter in _parameters(optimiser)] for optimiser in optimisers]
