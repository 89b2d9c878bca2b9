"""A kernel: a Python function over tensors, recorded afresh for each call."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import update_wrapper
from inspect import BoundArguments, Parameter, signature
from pathlib import Path
from typing import Any

from togsim_target import Error
from togsim_tile import graph
from togsim_tile.language.recording import Block, is_recording, recording, refusal
from togsim_tile.language.tensor import Out, Tensor

_ROLES: Mapping[str, type[Tensor]] = {"Tensor": Tensor, "Out": Out}


def _role(parameter: Parameter) -> type[Tensor] | None:
    """Under `from __future__ import annotations`, an annotation is text."""
    annotation = parameter.annotation
    if isinstance(annotation, str):
        return _ROLES.get(annotation.rpartition(".")[2])
    return annotation if annotation in (Tensor, Out) else None


class Kernel:
    """Made by `@kernel`. Parameters that are annotated `Tensor` or `Out` are tensors, and the others are constants."""

    def __init__(self, function: Callable[..., object]) -> None:
        if not hasattr(function, "__code__"):
            raise refusal(f"@tl.kernel takes a Python function, and this is a {type(function).__name__}")
        update_wrapper(self, function)
        self.name = function.__name__
        self.source = f"{Path(function.__code__.co_filename).name}:{function.__code__.co_firstlineno}"
        self._function = function
        self._signature = signature(function)

    def __call__(self, *arguments: Any, **constants: Any) -> object:
        """Inside another kernel, it is a plain function."""
        if not is_recording():
            raise refusal(f"the kernel {self.name} runs on a simulator; use sim.call({self.name}, ...)")
        return self._function(*arguments, **constants)

    def __reduce__(self) -> str:
        """By name, as the function that it stands for would be."""
        return self._function.__qualname__

    def bind(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> "Call":
        try:
            bound = self._signature.bind(*arguments, **keywords)
        except TypeError as error:
            parameters = ", ".join(self._signature.parameters)
            raise Error(f"{self.source}: {self.name}({parameters}) cannot be called so: {error}") from None
        bound.apply_defaults()
        return Call(self, bound)

    @property
    def takes_any_number_of_tensors(self) -> bool:
        return any(each.kind is Parameter.VAR_POSITIONAL for each in self._signature.parameters.values())

    def roles(self) -> dict[str, type[Tensor] | None]:
        """Each parameter's: Tensor, Out, or None for a constant."""
        return {name: _role(parameter) for name, parameter in self._signature.parameters.items()}


class Call:
    """A kernel with its arguments. What the tensors are is the caller's business."""

    def __init__(self, kernel: Kernel, bound: BoundArguments) -> None:
        self.kernel = kernel
        self._bound = bound

    @property
    def constants(self) -> dict[str, Any]:
        return {name: self._bound.arguments[name] for name, role in self.kernel.roles().items() if role is None}

    def tensors(self) -> Iterator[tuple[str, bool, Any]]:
        """The name of each tensor, whether it is an output, and what was given for it."""
        for name, role in self.kernel.roles().items():
            given = self._bound.arguments[name]
            if role is not None and self._is_many(name):
                yield from ((f"{name}[{number}]", role is Out, each) for number, each in enumerate(given))
            elif role is not None:
                yield name, role is Out, given

    def _is_many(self, name: str) -> bool:
        return self._bound.signature.parameters[name].kind is Parameter.VAR_POSITIONAL

    def record(self, operands: Sequence[graph.Operand], changed: Mapping[str, Any] | None = None) -> graph.Graph:
        """Runs the function on stand-ins for the tensors, with some constants `changed`."""
        named = zip(self.tensors(), operands, strict=True)
        parameters = tuple(graph.Parameter(name, operand, is_output) for (name, is_output, _), operand in named)
        stand_ins = iter([(Out if parameter.is_output else Tensor)(parameter) for parameter in parameters])
        bound = BoundArguments(self._bound.signature, self._bound.arguments.copy())
        bound.arguments.update(changed or {})
        for name, role in self.kernel.roles().items():
            if role is not None:
                many = self._is_many(name)
                bound.arguments[name] = (
                    tuple(next(stand_ins) for _ in bound.arguments[name]) if many else next(stand_ins)
                )
        body, kernel = Block(self.kernel.source), self.kernel
        with recording(body) as record:
            returned = kernel(*bound.args, **bound.kwargs)
        if returned is not None:
            raise Error(f"{kernel.source}: {kernel.name} returns a value; assign results to a tl.Out parameter instead")
        return graph.Graph(kernel.name, kernel.source, parameters, tuple(record.log), body.statements)


def kernel(function: Callable[..., object]) -> Kernel:
    """Marks a function as a kernel, for `sim.call`."""
    return Kernel(function)
