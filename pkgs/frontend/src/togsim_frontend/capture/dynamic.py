"""Gives a graph with symbolic sizes the plain sizes of each call."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import torch
from attrs import define, evolve
from torch._subclasses import FakeTensorMode

from togsim_frontend.capture.globals import TRACING_LOCK
from togsim_frontend.capture.size_classes import SizeClasses
from togsim_frontend.captured_graph import CapturedGraph
from togsim_frontend.tensors import TensorType

_SHAPES_KEPT = 256


def _described(value: Any, plain: Callable[[Any], Any] = lambda number: number) -> Any:
    if not isinstance(value, torch.Tensor):
        return plain(value)
    sizes, strides = (tuple(map(plain, numbers)) for numbers in (value.shape, value.stride()))
    return TensorType(str(value.dtype).removeprefix("torch."), sizes, strides, plain(value.storage_offset()))


def _numbers(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        yield from (
            (*value.shape, *value.stride(), value.storage_offset()) if isinstance(value, torch.Tensor) else [value]
        )


def mark_varying(tensor: torch.Tensor, axis: int) -> None:
    """Dynamo traces that size as a symbol, unless the code depends on its value."""
    torch._dynamo.maybe_mark_dynamic(tensor, axis)


def is_symbolic(example_inputs: Sequence[Any]) -> bool:
    return any(isinstance(number, torch.SymInt) for number in _numbers(example_inputs))


class _Specialiser(torch.fx.Interpreter):
    def run_node(self, n: torch.fx.Node) -> Any:
        n.meta["val"] = value = super().run_node(n)
        return value


def _specialised(module: torch.fx.GraphModule, described: Sequence[Any]) -> torch.fx.GraphModule:
    module = torch.fx.GraphModule(module, copy.deepcopy(module.graph))
    with TRACING_LOCK, FakeTensorMode(allow_non_fake_inputs=True):
        inputs = [each.empty() if isinstance(each, TensorType) else each for each in described]
        _Specialiser(module).run(*inputs, enable_io_processing=False)
    numbers = {node: node.meta["val"] for node in module.graph.nodes if isinstance(node.meta["val"], int | float)}
    for node in module.graph.nodes:
        node.args, node.kwargs = torch.fx.map_arg((node.args, node.kwargs), lambda used: numbers.get(used, used))
    for node in numbers:
        if node.op != "placeholder":
            module.graph.erase_node(node)
    module.recompile()
    return module


@define(eq=False, slots=False)
class SymbolicGraph:
    """With a `static` graph to copy the other fields from, its calls belong to no class of sizes."""

    module: torch.fx.GraphModule
    example_inputs: Sequence[Any]
    static: CapturedGraph | None = None

    def graph_for(self, arguments: Sequence[Any]) -> CapturedGraph:
        return self._variant(tuple(map(_described, arguments)), tuple(_numbers(arguments)))

    @cached_property
    def _variant(self) -> Callable[[tuple[Any, ...], tuple[Any, ...]], CapturedGraph]:
        def variant(described: tuple[Any, ...], numbers: tuple[Any, ...]) -> CapturedGraph:
            if self.static:
                return evolve(self.static, module=_specialised(self.module, described))
            return CapturedGraph(_specialised(self.module, described), partial(self._size_classes, numbers))

        return lru_cache(_SHAPES_KEPT)(variant)

    @cached_property
    def _sample(self) -> Callable[[tuple[Any, ...]], CapturedGraph | None]:
        def sample(described: tuple[Any, ...]) -> CapturedGraph | None:
            try:
                return CapturedGraph(_specialised(self.module, described), lambda: iter(()))
            except (RuntimeError, ValueError, IndexError, AssertionError):
                # These sizes break a condition that PyTorch checks only at run time.
                return None

        return lru_cache(_SHAPES_KEPT)(sample)

    def _size_classes(self, numbers: Sequence[Any]) -> Iterator[tuple[CapturedGraph, CapturedGraph]]:
        classes = SizeClasses.of(self.module, list(_numbers(self.example_inputs)), numbers)
        for ends in classes.ends():
            bottom, top = (self._sample(tuple(_described(x, plain) for x in self.example_inputs)) for plain in ends)
            if bottom is not None and top is not None:
                yield bottom, top
