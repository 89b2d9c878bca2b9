"""Lowers a call of a marked region to one iteration of a repeat."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy
from attrs import define, evolve, field, frozen
from torch._inductor import ir
from torch._inductor.virtualized import V

from togsim_frontend.dtypes import torch_dtype
from togsim_frontend.lowering.own_operator import own_results
from togsim_frontend.origins import node_origin
from togsim_frontend.record import GraphRecord
from togsim_frontend.tensors import TensorType
from togsim_graph_ir import Dim, Graph, Group, Iteration, Repeat, Step, View, fresh_name


@frozen
class _Region:
    """`graph` takes the region's operands, and then the `results` buffers in which its `outputs` lie."""

    graph: Graph
    results: Sequence[str]
    outputs: Sequence[Any]
    module: str


@define
class RegionLowering:
    """The lowering of `call_region`. It reads each of the `records` once."""

    records: Mapping[str, GraphRecord]
    read: Callable[[GraphRecord], Graph]
    _regions: dict[str, _Region] = field(factory=dict)

    def __call__(self, name: str, operands: Sequence[Any], updated: Sequence[int]) -> tuple[Any, ...]:
        node: Any = V.graph.current_node
        record = self.records[name]
        module = node_origin(node).module
        if name not in self._regions:
            computed = [getattr(operand, "op", None) == "call_function" for operand in node.args[1]]
            self._regions[name] = _region(self.read(record), computed, module)
        region = self._regions[name]
        kinds = [each.value for each in record.nodes if each.op == "placeholder"]
        tensors = [_laid_out(x, kind) for x, kind in zip(operands, kinds, strict=True) if isinstance(kind, TensorType)]
        buffers = [region.graph.buffers[result] for result in region.results]
        # Inductor needs a result by which to order the call, even where the region has none.
        flats = [([buffer.elements], torch_dtype(buffer.dtype)) for buffer in buffers] or [
            ([1], tensors[0].get_dtype())
        ]

        def build(*views: View) -> list[Step]:
            arguments = tuple(view.operand for view in (*views[len(flats) :], *views[: len(buffers)]))
            return [Repeat(region.graph, (Iteration(arguments, (module,)),), (region.module,))]

        results = dict(zip(region.results, own_results(build, tensors, flats), strict=False))
        outputs = (_viewed(results[each.buffer], each) if isinstance(each, View) else each for each in region.outputs)
        return *outputs, *(operands[place] for place in updated)


def _region(graph: Graph, computed: Sequence[bool], module: str) -> _Region:
    """A result that is a view of an operand or of a constant is copied, so that each lies in a buffer of its own."""
    buffers, steps, outputs = dict(graph.buffers), list(graph.steps), list(graph.outputs)
    for place, view in enumerate(outputs):
        if isinstance(view, View) and view.buffer in graph.given:
            outputs[place] = copy = evolve(view, buffer=fresh_name("result", buffers))
            buffers[copy.buffer], dims = buffers[view.buffer], tuple(map(Dim.fresh, view.sizes))
            steps += [] if 0 in view.sizes else [Group(dims, (), (copy.store(dims, view.load(dims)),))]
    results = list(dict.fromkeys(view.buffer for view in outputs if isinstance(view, View)))
    carried = frozenset(name for name, is_computed in zip(graph.inputs, computed, strict=True) if name and is_computed)
    inputs = (*filter(None, graph.inputs), *results)
    region = evolve(graph, buffers=buffers, inputs=inputs, steps=tuple(steps), outputs=(), carried=carried)
    return _Region(region, results, outputs, module)


def _integers(numbers: Sequence[int]) -> list[sympy.Expr]:
    return [sympy.Integer(number) for number in numbers]


def _laid_out(tensor: Any, kind: TensorType) -> Any:
    """The region was lowered for the strides with which it was traced. An operand that calls share is stored once."""
    tensor.realize()
    return ir.ExternKernel.require_exact_strides(tensor, _integers(kind.strides)) if kind.span > 1 else tensor


def _viewed(flat: Any, view: View) -> Any:
    sizes, strides, offset = _integers(view.sizes), _integers(view.strides), sympy.Integer(view.offset)
    layout = ir.FixedLayout(flat.get_device(), torch_dtype(view.dtype), sizes, strides, offset)
    return ir.TensorBox(ir.ReinterpretView(data=flat.data, layout=layout))
