"""Tells which phase of a training step, and which module, each call of the NPU belongs to."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import torch
from attrs import define, field
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

from togsim_frontend.origins import module_path

# What runs between the backward pass and the next forward pass.
_UPDATERS = ("torch.optim.", "torch.nn.utils.clip_grad", "torch.amp.grad_scaler")
# The path of the module that holds each parameter, as far as a capture or an eager call has shown it.
_OWNERS = WeakIdKeyDictionary()
_PATHS: WeakKeyDictionary[nn.Module, dict[int, str]] = WeakKeyDictionary()


def note_owners(module: torch.fx.GraphModule, example_inputs: Sequence[Any]) -> None:
    """Takes a graph as Dynamo gives it."""
    for node, value in zip(module.graph.find_nodes(op="placeholder"), example_inputs, strict=False):
        if isinstance(value, nn.Parameter) and (source := getattr(node.meta.get("grapharg"), "source", None)):
            _OWNERS.setdefault(value, module_path(source.name.partition("._parameters")[0]))  # type: ignore[no-untyped-call]


@define(eq=False)
class CallSites:
    """The optimiser's work is its step, clipping, and whatever else uses a gradient after the backward pass."""

    # The module in which each of autograd's nodes was made, by its sequence number.
    _modules: dict[int, str] = field(factory=dict)
    _gradients: WeakSet[Any] = field(factory=WeakSet)
    _from_gradients: WeakSet[Any] = field(factory=WeakSet)
    _has_saved: bool = False
    _has_differentiated: bool = False

    @property
    def awaits_backward(self) -> bool:
        """Whether a compiled function has run with gradients on, and no backward pass has."""
        return self._has_saved and not self._has_differentiated

    def of(self, arguments: Sequence[Any], results: Sequence[Any], updated: Sequence[Any]) -> tuple[str, str]:
        """The phase of a call that is being made, and the module within which its kernels' own modules lie."""
        if (node := torch._C._current_autograd_node()) is not None:
            self._has_differentiated = True
            self._gradients.update(_storages(results))
            leaf = getattr(node, "variable", None)
            return "backward", self._modules.get(node._sequence_nr(), "") if leaf is None else _OWNERS.get(leaf, "")  # type: ignore[no-untyped-call]
        frames, read = list(_callers(inspect.currentframe())), _storages(arguments)
        if any(frame.f_code is torch.autograd._make_grads.__code__ for frame in frames):
            return "backward", ""
        if (
            _is_updating(frames)
            or not self._gradients.isdisjoint(read)
            or (updated and not self._from_gradients.isdisjoint(read))
        ):
            self._from_gradients.update(_storages(results) - read)
            return "optimizer", ""
        module = _running_module(frames)
        self._has_saved |= any(frame.f_code.co_qualname.endswith("CompiledFunction.forward") for frame in frames)
        # Autograd has just made this call's node, if it has one.
        self._modules.setdefault(torch._C._autograd._get_sequence_nr() - 1, module)
        return "forward", module


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    """Without the frame itself, which would then hold its own tensors until the next garbage collection."""
    while frame and (frame := frame.f_back):
        yield frame


def _storages(values: Iterable[Any]) -> set[Any]:
    return {each.untyped_storage() for each in values if isinstance(each, Tensor)}


def _is_updating(frames: Sequence[FrameType]) -> bool:
    """A step may evaluate the model again, through its closure."""
    for depth, frame in enumerate(frames):
        if frame.f_globals.get("__name__", "").startswith(_UPDATERS):
            closure = frame.f_locals.get("closure")
            name = getattr(inspect.unwrap(closure), "__name__", None) if callable(closure) else None
            return all(inner.f_code.co_name != name for inner in frames[:depth])
    return False


def _running_module(frames: Sequence[FrameType]) -> str:
    """The path of the innermost module that Python is calling, within the outermost."""
    calls = (frame for frame in frames if frame.f_code is nn.Module._call_impl.__code__)
    # A graph that is being run is a module too.
    modules = [each for frame in calls if not isinstance(each := frame.f_locals["self"], torch.fx.GraphModule)]
    if not modules:
        return ""
    root = modules[-1]
    if id(modules[0]) not in _PATHS.get(root, ()):
        _PATHS[root] = {}
        for name, each in root.named_modules():
            _PATHS[root][id(each)] = path = ".".join(step for step in name.split(".") if step != "_orig_mod")
            _OWNERS.update(dict.fromkeys(each.parameters(recurse=False), path))
    return next(_PATHS[root][id(each)] for each in modules if id(each) in _PATHS[root])
