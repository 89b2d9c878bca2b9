"""Finds the tensors that the setting `l2d_resident` names."""

import difflib
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import torch

from togsim_target import Error, Target

# Where among the arguments of some calls a tensor first is: the call's index and the argument's. None if nowhere.
type Places = Mapping[str, tuple[int, int] | None]

_NAMES_SHOWN = 6


def named_tensors(model: object, inputs: Sequence[Any]) -> dict[str, torch.Tensor]:
    """A module's parameters and buffers by their own names, and the inputs as `input0`, `input1.key` and so on."""
    named = {name: tensor for number, value in enumerate(inputs) for name, tensor in _within(f"input{number}", value)}
    if isinstance(model, torch.nn.Module):
        for name, tensor in (
            *model.named_parameters(remove_duplicate=False),
            *model.named_buffers(remove_duplicate=False),
        ):
            named[name.replace("_orig_mod.", "")] = tensor
    return {name: tensor for name, tensor in named.items() if tensor.layout == torch.strided}


def _within(name: str, value: Any) -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield name, value
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _within(f"{name}.{key}", item)


def places_of(named: Mapping[str, torch.Tensor | None], calls: Sequence[tuple[object, Sequence[Any]]]) -> Places:
    """Unlike the tensors, their places survive the cache and the way to another process."""
    first: dict[torch.UntypedStorage, tuple[int, int]] = {}
    for call, (_, arguments) in enumerate(calls):
        for index, value in enumerate(arguments):
            if isinstance(value, torch.Tensor):
                first.setdefault(value.untyped_storage(), (call, index))
    return {name: None if tensor is None else first.get(tensor.untyped_storage()) for name, tensor in named.items()}


def tensors_at(places: Places, calls: Sequence[tuple[object, Sequence[Any]]]) -> dict[str, torch.Tensor | None]:
    return {name: place and calls[place[0]][1][place[1]] for name, place in places.items()}


class Residents:
    """Each of the setting's patterns has to name a tensor of some model on the timeline."""

    def __init__(self, target: Target, keep: Callable[[torch.Tensor], None]) -> None:
        self._target = target
        self._keep = keep
        self._unmatched = list(target.l2d_resident)
        self._names: dict[str, None] = {}

    def offer(self, named: Mapping[str, torch.Tensor | None]) -> None:
        """A pattern names the tensors that it matches, and all within the modules or inputs that it matches."""
        for pattern in self._target.l2d_resident:
            self._names |= dict.fromkeys(named)
            for name, tensor in named.items():
                if fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}.*"):
                    self._unmatched = [other for other in self._unmatched if other != pattern]
                    if tensor is not None:
                        self._keep(tensor)

    def require_matches(self) -> None:
        for pattern in self._unmatched:
            problem = f"target {self._target.name}: l2d_resident has {pattern!r}"
            if not self._names:
                raise Error(
                    f"{problem}, but a compiled function's tensors have no names here. Use togsim.run or "
                    "Simulator.launch, or leave the setting out and give the tensors to Simulator.keep_resident"
                )
            nearest = difflib.get_close_matches(pattern, self._names, _NAMES_SHOWN, cutoff=0)
            raise Error(f"{problem}, which is no parameter, buffer or input. The nearest are {', '.join(nearest)}")
