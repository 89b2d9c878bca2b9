"""The ranges of sizes that share kernels under dynamic shapes. A size's class never depends on any earlier call."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

import sympy
import torch
from attrs import frozen

from togsim_frontend.capture.calls import ATTENTION
from togsim_rules.common import aten

type Values = Mapping[sympy.Symbol, int]

# The classes end at 32, 128, 512, 2,048 and so on. The first three are also one wide class.
_FIRST_TOPS, _RATIO, _LEAST_SIZE = (512, 32), 4, 2


def _heads_and_widths(query: Any, key: Any, value: Any, *_: object) -> Sequence[Any]:
    return query.shape[1], query.shape[3], key.shape[1], value.shape[3]


# The sizes that a template unrolls or pads to whole arrays, from its op's arguments. Each is a class of its own.
_FIXED_SIZES: Mapping[Any, Callable[..., Sequence[Any]]] = {
    aten.convolution: lambda x, weights, *_: weights.shape,
    aten._scaled_dot_product_flash_attention_for_cpu: _heads_and_widths,
    ATTENTION: _heads_and_widths,
    aten.sort: lambda x, dim=-1, *_: x.shape[dim:][:1],
    aten.topk: lambda x, k, dim=-1, *_: x.shape[dim:][:1],
}


def _fixed_symbols(module: torch.fx.GraphModule) -> Iterator[sympy.Symbol]:
    for node in module.graph.nodes:
        if sizes_of := _FIXED_SIZES.get(getattr(node.target, "overloadpacket", None)):
            arguments = torch.fx.map_arg(node.args, lambda used: used.meta["val"])
            for size in sizes_of(*arguments, *([node.kwargs["dim"]] if "dim" in node.kwargs else [])):
                yield from size.node.expr.free_symbols if isinstance(size, torch.SymInt) else ()


def _class_of(size: int, first_top: int) -> tuple[int, int]:
    """Its least and its greatest size."""
    least, greatest = _LEAST_SIZE, first_top
    while size > greatest:
        least, greatest = greatest + 1, greatest * _RATIO
    return least, greatest


def _evaluated(values: Values, number: Any) -> Any:
    return int(number.node.expr.xreplace(values)) if isinstance(number, torch.SymInt) else number


@frozen
class SizeClasses:
    """Of one call, in which the graph's symbols have these `values`. Only the `free` ones vary within a class."""

    env: Any
    values: Values
    free: Sequence[sympy.Symbol]

    @classmethod
    def of(cls, module: torch.fx.GraphModule, traced: Sequence[Any], actual: Sequence[Any]) -> Self:
        """`traced` has the sizes, strides and offsets of the graph's inputs, and `actual` those of the call's."""
        pairs = [
            (each.node, value) for each, value in zip(traced, actual, strict=True) if isinstance(each, torch.SymInt)
        ]
        own = {node.expr: int(value) for node, value in pairs if node.expr.is_Symbol}
        env, fixed = pairs[0][0].shape_env, set(_fixed_symbols(module))
        return cls(env, {**env.backed_var_to_val, **own}, [symbol for symbol in own if symbol not in fixed])

    def ends(self) -> Iterator[tuple[Callable[[Any], Any], Callable[[Any], Any]]]:
        """For each class, functions that give a traced number its value at the bottom and at the top."""
        choices = (tuple(_class_of(self.values[symbol], top) for symbol in self.free) for top in _FIRST_TOPS)
        for ranges in dict.fromkeys(choices):
            # Each symbol gets another value, so that no two dimensions or strides are equal by chance.
            bottoms = [(low + 1 + rank, low + 7, 2 * low - 2, low) for rank, (low, _) in enumerate(ranges)]
            tops = [(high - rank, high, high - 1) for rank, (_, high) in enumerate(ranges)]
            yield partial(_evaluated, self._moved(bottoms)), partial(_evaluated, self._moved(tops))

    def _moved(self, candidates: Sequence[Sequence[int]]) -> Values:
        """Each free symbol takes the first of its candidates that PyTorch's guards allow, if there is one."""
        values, guards = self.values, [self.env.replace(guard.expr) for guard in self.env.guards]
        # A guard that relates two symbols may admit the one's candidate only once the other has moved.
        for symbol, sizes in [*zip(self.free, candidates, strict=True)] * 2:
            trials = ({**values, symbol: size} for size in sizes if size in self.env.var_to_range[symbol])
            values = next((each for each in trials if all(guard.xreplace(each) == True for guard in guards)), values)  # noqa: E712
        return values
