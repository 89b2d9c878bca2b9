"""Tells a training step from inference before it runs, since only a step may have gradients on."""

import dis
import inspect
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import torch

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")
_ENTRIES = ("__call__", "forward", "__wrapped__", "_orig_mod", "_modules")
_DIFFERENTIATORS = (torch.autograd.backward, torch.autograd.grad, torch.Tensor.backward)
# Their code calls `backward` for no model's sake.
_LIBRARIES = {"torch", "torchvision", "torchao", "transformers", "diffusers", "timm", "numpy", *sys.stdlib_module_names}
# Beyond this many items, a container holds data.
_MOST_ITEMS = 1024


def is_training_step(model: Any, inputs: Sequence[Any]) -> bool:
    """Whether any code that it names, through variables, attributes and submodules, starts a backward pass."""
    names: set[str] = set(_ENTRIES)
    found, fresh = dict[int, Any](), [model, *inputs]
    while fresh:
        found |= {id(each): each for each in fresh}
        reached: list[Any] = []
        for each in fresh:
            if any(each is function for function in _DIFFERENTIATORS):
                return True
            reached += _held_by(each, names)
        # A name that one function uses may be an attribute of an object that was found earlier.
        reached += (value for each in found.values() for value in _attributes(each, names))
        fresh = list({id(each): each for each in reached if id(each) not in found}.values())
    # A model may have a part of that name, as a bidirectional RNN does.
    has_own = any(isinstance(each, torch.nn.Module) and "backward" in dir(each) for each in found.values())
    has_optimiser = any(isinstance(each, torch.optim.Optimizer) for each in found.values())
    return "backward" in names and (has_optimiser or not has_own)


def _held_by(value: Any, names: set[str]) -> Iterator[Any]:
    """Adds the attributes that a function loads to `names`."""
    if isinstance(value, FunctionType):
        yield from (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        for cell in value.__closure__ or ():
            try:
                yield cell.cell_contents
            except ValueError:
                continue
        if not _is_library(str(value.__globals__.get("__name__"))):
            for instruction in _instructions(value.__code__):
                if instruction.opname in _ATTRIBUTE_LOADS:
                    names.add(instruction.argval)
                elif instruction.opname == "LOAD_GLOBAL":
                    yield value.__globals__.get(instruction.argval)
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, staticmethod | classmethod):
        yield value.__func__
    elif isinstance(value, partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, list | tuple | dict) and len(value) <= _MOST_ITEMS:
        yield from value.values() if isinstance(value, dict) else value


def _is_library(module: str) -> bool:
    """The search must not enter togsim's own packages either, whose names lead to every object of the process.

    A user's file may have a name like theirs, but is no package.
    """
    package = module.partition(".")[0]
    is_ours = package.partition("_")[0] == "togsim" and hasattr(sys.modules.get(package), "__path__")
    return is_ours or package in _LIBRARIES


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _attributes(value: Any, names: set[str]) -> Iterator[Any]:
    """No property runs. Of PyTorch's own modules, only the way to `torch.autograd` is followed."""
    owners: list[Any]
    if isinstance(value, ModuleType) and _is_library(value.__name__):
        owners = [value] if value in (torch, torch.autograd) else []
    elif isinstance(value, torch.Tensor) or value is torch.Tensor:
        owners = []
    else:
        owners = [value, *inspect.getmro(value if isinstance(value, type) else type(value))]
    for owner in owners:
        held = getattr(owner, "__dict__", {})
        yield from (held[name] for name in names.intersection(held))
