"""Gives a graph with symbolic sizes the plain sizes of each call."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import torch
from attrs import define
from torch._subclasses import FakeTensorMode

from togsim_frontend.captured_graph import CapturedGraph, ShapeFamily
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


def is_symbolic(example_inputs: Sequence[Any]) -> bool:
    return any(isinstance(number, torch.SymInt) for number in _numbers(example_inputs))


class _Specialiser(torch.fx.Interpreter):
    def run_node(self, n: torch.fx.Node) -> Any:
        n.meta["val"] = value = super().run_node(n)
        return value


def _specialised(module: torch.fx.GraphModule, described: Sequence[Any], family: ShapeFamily | None) -> CapturedGraph:
    module = torch.fx.GraphModule(module, copy.deepcopy(module.graph))
    with FakeTensorMode(allow_non_fake_inputs=True):
        inputs = [each.empty() if isinstance(each, TensorType) else each for each in described]
        _Specialiser(module).run(*inputs, enable_io_processing=False)
    numbers = {node: node.meta["val"] for node in module.graph.nodes if isinstance(node.meta["val"], int | float)}
    for node in module.graph.nodes:
        node.args, node.kwargs = torch.fx.map_arg((node.args, node.kwargs), lambda used: numbers.get(used, used))
    for node in numbers:
        if node.op != "placeholder":
            module.graph.erase_node(node)
    module.recompile()
    return CapturedGraph(module, family)


@define(eq=False, slots=False)
class SymbolicGraph:
    module: torch.fx.GraphModule
    example_inputs: Sequence[Any]

    def graph_for(self, arguments: Sequence[Any]) -> CapturedGraph:
        return self._variant(tuple(map(_described, arguments)))

    @cached_property
    def _variant(self) -> Callable[[tuple[Any, ...]], CapturedGraph]:
        probe = self._probe_types()
        family: ShapeFamily = ShapeFamily(lambda: _probed(self.module, probe, family) if probe else None)
        return lru_cache(_SHAPES_KEPT)(lambda described: _specialised(self.module, described, family))

    def _probe_types(self) -> list[Any] | None:
        """The graph's inputs with each symbol away from its first value, as far as PyTorch's guards allow."""
        nodes = [number.node for number in _numbers(self.example_inputs) if isinstance(number, torch.SymInt)]
        env = nodes[0].shape_env
        values = dict(env.backed_var_to_val)
        guards = [env.replace(guard.expr) for guard in env.guards]
        symbols = sorted({symbol for node in nodes for symbol in node.expr.free_symbols}, key=str)
        for rank, symbol in enumerate(symbols, 1):
            if symbol not in values:
                return None
            first = values[symbol]
            # Steps that differ, and are large, so that neither a difference of sizes nor a quotient hides them.
            for other in (first + 32 * rank, 2 * first, first + 1, first - 1):
                tried = values | {symbol: other}
                if other in env.var_to_range[symbol] and all(guard.xreplace(tried) == True for guard in guards):  # noqa: E712
                    values = tried
                    break

        def plain(number: Any) -> Any:
            return int(number.node.expr.xreplace(values)) if isinstance(number, torch.SymInt) else number

        return [_described(value, plain) for value in self.example_inputs]


def _probed(module: torch.fx.GraphModule, described: Sequence[Any], family: ShapeFamily) -> CapturedGraph | None:
    try:
        return _specialised(module, described, family)
    except (RuntimeError, ValueError, IndexError, AssertionError):
        # These sizes break a condition that PyTorch checks only at run time.
        return None
