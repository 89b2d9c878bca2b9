"""The node that stands for one of togsim's own operators in Inductor's graph."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.virtualized import V

from togsim_graph_ir import Operator, Step, View

type Build = Callable[..., Sequence[Step]]


class OwnOperator(ir.ExternKernel):
    """`build(out, *inputs)` gives its steps, once every tensor has a buffer and strides."""

    def __init__(self, build: Build, inputs: Sequence[Any], sizes: Sequence[int], dtype: torch.dtype) -> None:
        extents = [sympy.Integer(size) for size in sizes]
        layout = ir.FixedLayout(torch.device("cpu"), dtype, extents, ir.FlexibleLayout.contiguous_strides(extents))
        super().__init__(None, layout, self.unwrap_storage([self.realize_input(tensor) for tensor in inputs]))
        self.build = build
        self.name = V.graph.register_buffer(self)
        V.graph.register_operation(self)

    def should_allocate(self) -> bool:
        return True


def own_operator(build: Build, inputs: Sequence[Any], sizes: Sequence[int], dtype: torch.dtype) -> Any:
    """A contiguous tensor that `build(out, *inputs)` computes. Inputs that are None are left out."""
    return own_results(build, inputs, [(sizes, dtype)])[0]


def own_results(build: Build, inputs: Sequence[Any], results: Sequence[tuple[Sequence[int], torch.dtype]]) -> list[Any]:
    """The same for several results: `build(*results, *inputs)`."""
    first, *others = results
    written = [ir.TensorBox.create(OwnOperator(lambda *_: [], [], *result)) for result in others]
    operands = [*written, *(tensor for tensor in inputs if tensor is not None)]
    return [ir.TensorBox.create(OwnOperator(build, operands, *first)), *written]


def operator_results(
    operator: Callable[..., Operator], inputs: Sequence[Any], results: Sequence[tuple[Sequence[int], torch.dtype]]
) -> list[Any]:
    """The same for one step, `operator(results=..., operands=...)`, that a graph pass will expand."""

    def build(*views: View) -> list[Step]:
        return [operator(results=views[: len(results)], operands=views[len(results) :])]

    return own_results(build, inputs, results)


def traced_result() -> Any:
    """The fake tensor, or tensors, that the node being lowered gave when it was traced."""
    return V.graph.current_node.meta["val"]
