"""Runs a model in plain Python on meta tensors, and notes each op. That takes a small share of a capture's time.

Two calls with the same rehearsal do the same work, however the model came by its shapes, constants and branches.
"""

import io
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from enum import Enum
from hashlib import sha256
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
import torch
from attrs import frozen
from torch.overrides import TorchFunctionMode

from togsim.reuse.periods import Step
from togsim.reuse.state import State
from togsim_frontend.torch_private.capture_rehearsal import ambient_settings, as_if_compiling

_TORCH = f"{Path(torch.__file__).parent}/"
_META = torch.device("meta")
_PLAIN = (type(None), type(...), bool, int, float, complex, str, range, torch.dtype, torch.layout, torch.memory_format)
# Captured graphs see every tensor on the CPU.
_AS_ON_CPU = {"device": torch.device("cpu"), "is_meta": False, "is_cpu": True}


@frozen(eq=False)
class Rehearsal:
    """`tensors` are those that existed before the call, by their names in `steps`, in order of first use.

    `files` hold the code that called the ops. With `only_pytorch`, every op is PyTorch's own, so the steps say all.
    With `computes_indices`, an integer tensor is computed from floats, so an address may depend on any weight.
    `largest_bytes` is the size of the largest tensor that an op makes.
    """

    steps: Sequence[Step]
    tensors: Mapping[str, torch.Tensor]
    modules: Sequence[torch.nn.Module]
    files: frozenset[str]
    only_pytorch: bool
    computes_indices: bool
    largest_bytes: int

    @property
    def placement(self) -> list[tuple[int, int, bool]]:
        """Which of the tensors share memory, where each starts in it, and whether it requires a gradient."""
        numbers: dict[torch.UntypedStorage, int] = {}
        return [
            (numbers.setdefault(x.untyped_storage(), len(numbers)), int(x.storage_offset()), x.requires_grad)
            for x in self.tensors.values()
        ]


def rehearse(model: Callable[..., Any], inputs: Sequence[Any]) -> Rehearsal | None:
    """None if the call needs a tensor's value, fails, or has effects in Python. It is undone in any case."""
    state = State((model, inputs))
    if not state.repeatable:
        return None
    try:
        rehearsal = _Watch().call(model, inputs, state.modules)
        if not state.changed():
            return rehearsal
        # What only a first call sets up is no effect that a caller counts on.
        settled = State((model, inputs))
        again = _Watch().call(model, inputs, state.modules)
        return rehearsal if again.steps == rehearsal.steps and not settled.changed() else None
    except Exception:
        # The capture that follows meets the same failure, if it is one, and explains it.
        return None
    finally:
        state.restore()


class _Watch(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self._steps: list[Step] = []
        self._tensors: dict[str, torch.Tensor] = {}
        self._names: dict[int, tuple[str, object]] = {}
        self._stand_ins: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
        self._makers: dict[int, int] = {}
        self._results: dict[str, torch.Tensor] = {}
        self._files: set[str] = set()
        self._only_pytorch, self._computes_indices = True, False

    def call(self, model: Callable[..., Any], inputs: Sequence[Any], modules: Sequence[torch.nn.Module]) -> Rehearsal:
        with torch.no_grad(), as_if_compiling(), redirect_stdout(io.StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with _META, self:
                result = model(*inputs)
        for tensor in State(result).tensors:
            if (index := self._makers.get(id(tensor))) is not None:
                kind, names = self._steps[index]
                self._steps[index] = f"{kind} returns {names.index(self._name(tensor))}", names
        largest = max((self._stand_ins[made][0].untyped_storage().nbytes() for made in self._makers), default=0)
        facts = frozenset(self._files), self._only_pytorch, self._computes_indices, largest
        return Rehearsal(self._steps, self._tensors, modules, *facts)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.__self__.__name__ if func.__name__ == "__get__" else func.__name__
        if name in _AS_ON_CPU:
            return _AS_ON_CPU[name]
        operands: list[torch.Tensor] = []
        described = self._describe((args, kwargs), operands)
        call = f"{getattr(func, '__module__', '')} {name} {func.__name__} {described} {ambient_settings()}"
        if (known := self._results.get(call)) is not None:
            result = known.new_empty_strided(known.shape, known.stride())
        else:
            args, kwargs = self._on_meta((args, kwargs or {}))
            result = args[0] if name == "cpu" else func(*args, **kwargs)
        results = [each for each in (result if isinstance(result, tuple | list) else [result]) if _is_tensor(each)]
        if results or result is None:
            made = self._note(call, operands, results)
            if made and _is_tensor(result):
                self._results[call] = result.new_empty_strided(result.shape, result.stride())
            module = getattr(func, "__module__", None) or "torch"
            self._only_pytorch &= module.partition(".")[0] == "torch" and ("_ops" not in module or ".aten" in module)
        return result

    def _note(self, call: str, operands: Sequence[torch.Tensor], results: Sequence[torch.Tensor]) -> bool:
        """Adds a step, and says whether it made new tensors."""
        names = [self._name(self._stand_in(tensor)) for tensor in operands]
        for name, tensor in zip(names, operands, strict=True):
            if id(tensor) not in self._makers:
                self._tensors.setdefault(name, self._stand_ins[id(tensor)][0])
        made = [tensor for tensor in results if id(tensor) not in self._stand_ins]
        for tensor in made:
            self._stand_ins[id(tensor)] = tensor, tensor
            self._makers[id(tensor)] = len(self._steps)
        names += [self._name(tensor) for tensor in results]
        if any(x.is_floating_point() or x.dtype is torch.bool for x in operands):
            self._computes_indices |= any(not (x.is_floating_point() or x.dtype is torch.bool) for x in made)
        self._steps.append((f"{call} {len(results)} {self._callers()}", tuple(names)))
        return bool(made)

    def _name(self, value: object) -> str:
        """The value is kept, so that its id is never another's."""
        return self._names.setdefault(id(value), (str(len(self._names)), value))[0]

    def _stand_in(self, tensor: torch.Tensor) -> torch.Tensor:
        if id(tensor) not in self._stand_ins:
            twin = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=_META)
            self._stand_ins[id(tensor)] = self._stand_ins[id(twin)] = tensor, twin
        return self._stand_ins[id(tensor)][1]

    def _describe(self, value: Any, operands: list[torch.Tensor]) -> str:
        if type(value) in (torch.Tensor, torch.nn.Parameter):
            operands.append(value)
            return f"{value.dtype}{list(value.shape)}{value.stride()}"
        if isinstance(value, (*_PLAIN, Enum, np.generic, torch.device)):
            return repr(value)
        if isinstance(value, np.ndarray):
            return f"{value.dtype}{value.shape}{sha256(value.tobytes()).hexdigest()}"
        if isinstance(value, dict | slice):
            parts = list(value.items()) if isinstance(value, dict) else (value.start, value.stop, value.step)
            return f"{type(value).__name__}{self._describe(parts, operands)}"
        if isinstance(value, tuple | list):
            return f"{type(value).__name__}({', '.join(self._describe(item, operands) for item in value)})"
        raise TypeError(f"a rehearsal cannot tell one {type(value).__name__} from another")

    def _on_meta(self, value: Any) -> Any:
        if _is_tensor(value):
            return self._stand_in(value)
        if isinstance(value, torch.device) or (isinstance(value, str) and value == "cpu"):
            return _META
        if isinstance(value, dict):
            return {key: self._on_meta(item) for key, item in value.items()}
        if isinstance(value, tuple | list):
            return (list if isinstance(value, list) else tuple)(map(self._on_meta, value))
        return value

    def _callers(self) -> list[tuple[str, int]]:
        """The lines outside PyTorch from the model down to the op. The report names kernels by them."""
        lines = []
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code is not _Watch.call.__code__:
            file = frame.f_code.co_filename
            if file != __file__ and not file.startswith(_TORCH):
                lines.append((file, frame.f_lineno))
                self._files.add(file)
            frame = frame.f_back
        return lines


def _is_tensor(value: object) -> bool:
    return isinstance(value, torch.Tensor)
