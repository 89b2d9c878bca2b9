"""Reads Inductor's lowered graph into buffers and groups."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from attrs import define, evolve, field, frozen
from torch._inductor import ir
from torch._inductor.graph import GraphLowering
from torch._inductor.virtualized import V

from togsim_graph_ir import as_index
from togsim_graph_ir import Dim
from togsim_graph_ir import Group, Origin
from togsim_graph_ir import View
from togsim_graph_ir import Buffer, View
from togsim_frontend.lowering.inductor import lowered
from togsim_frontend.origins import origin_of, refusal
from togsim_frontend.lowering.own_operator import OwnOperator
from togsim_frontend.lowering.recorder import DTYPES, Recorder, dtype_of, torch_dtype
from togsim_target import DType
from togsim_target import Target


@frozen
class LoopGraph:
    """A graph before fusion, in the terms of `Program`. Each group has one store.

    `assertions` are buffers that nothing reads, and that must be computed for the checks on the way.
    """

    buffers: Mapping[str, Buffer]
    inputs: tuple[str | None, ...]
    constants: Mapping[str, torch.Tensor]
    groups: Sequence[Group]
    outputs: tuple[View | int | float | bool | None, ...]
    assertions: frozenset[str]


def _integers(values: Sequence[Any]) -> tuple[int, ...]:
    return tuple(int(value) for value in values)


@define
class Reader:
    graph: GraphLowering
    target: Target
    generic: bool = False
    buffers: dict[str, Buffer] = field(factory=dict)
    origin: Origin = field(factory=Origin)
    assertions: set[str] = field(factory=set)

    def _node(self, name: str) -> Any:
        return self.graph.graph_inputs_original.get(name) or self.graph.get_buffer(name)

    def home(self, name: str) -> View:
        """Where the element that Inductor calls `name[0]` is. Some of its buffers are slices or updates of others."""
        layout = self._node(name).get_layout()
        if isinstance(layout, ir.MutationLayoutSHOULDREMOVE):
            return self.home(layout.get_buffer().get_name())
        if isinstance(layout, ir.NonOwningLayout):
            return evolve(self.strided(layout.view), sizes=(), strides=())
        elements = 0 if 0 in layout.size else int(layout.storage_size())
        self.buffers.setdefault(name, Buffer(name, layout.dtype, elements))
        return View(name, dtype_of(layout.dtype, self.origin), (), ())

    def strided(self, tensor: Any) -> View:
        home, layout = self.home(tensor.get_name()), tensor.get_layout()
        dtype = dtype_of(tensor.get_dtype(), self.origin)
        return View(
            home.buffer, dtype, _integers(layout.size), _integers(layout.stride), home.offset + int(layout.offset)
        )

    def temporary(self, dtype: DType, sizes: Sequence[int]) -> View:
        name = f"temporary{len(self.buffers)}"
        self.buffers[name] = Buffer(name, torch_dtype(dtype), math.prod(sizes))
        return View(name, dtype, tuple(sizes), tuple(math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))))

    def _loops(self, buffer: ir.ComputedBuffer) -> list[Group]:
        body = buffer.data
        if not isinstance(body, ir.Pointwise) and type(body) is not ir.Reduction:
            raise refusal(self.origin, f"there is no template for a {type(body).__name__}")
        parallel = tuple(Dim.fresh(size) for size in _integers(body.get_pointwise_size()))
        reduced = tuple(Dim.fresh(size) for size in _integers(body.get_reduction_size()))
        if any(dim.extent == 0 for dim in parallel):
            return []
        symbols = {
            dim: sympy.Symbol(f"i{n}", integer=True, nonnegative=True) for n, dim in enumerate(parallel + reduced)
        }
        nests = [parallel, reduced] if isinstance(body, ir.Reduction) else [parallel]
        recorder = Recorder({symbol: as_index(dim) for dim, symbol in symbols.items()}, reduced, self.home, self.origin)
        with V.set_ops_handler(recorder):
            buffer.get_store_function()(
                *([symbols[dim] if dim.extent > 1 else sympy.S.Zero for dim in nest] for nest in nests)
            )
        stores = tuple(evolve(store, scatters=isinstance(body, ir.Scatter)) for store in recorder.stores)
        self.assertions.update(store.buffer for store in stores if recorder.asserts)
        return [Group(parallel, reduced, stores)]

    def groups(self, operation: Any) -> list[Group]:
        self.origin = origin_of(operation.get_origins())
        if isinstance(operation, ir.NopKernel):
            return []
        if isinstance(operation, ir.ComputedBuffer):
            groups = self._loops(operation)
        elif isinstance(operation, OwnOperator):
            self.origin = origin_of([operation.fx_node])
            out = self.strided(operation)
            groups = [] if 0 in out.sizes else operation.build(self, out, *map(self.strided, operation.inputs))
        else:
            node = getattr(operation, "fx_node", None)
            raise refusal(origin_of([node]) if node else self.origin, "togsim has no lowering for it")
        return [evolve(group, origin=self.origin) for group in groups]

    def output(self, value: Any) -> View | int | float | bool | None:
        if isinstance(value, ir.NoneAsConstantBuffer):
            return None
        if isinstance(value, ir.ShapeAsConstantBuffer) and isinstance(value.expr, int | float):
            return value.expr
        if isinstance(value, ir.ShapeAsConstantBuffer):
            return (
                bool(value.expr)
                if value.expr.is_Boolean
                else int(value.expr)
                if value.expr.is_Integer
                else float(value.expr)
            )
        tensor = self.strided(value)
        return View(tensor.buffer, value.get_dtype(), tensor.sizes, tensor.strides, tensor.offset)


def _require_plain_tensors(module: torch.fx.GraphModule) -> None:
    """An input has no source line, so the first op that uses it takes the blame."""
    for node in module.graph.nodes:
        for each in (*node.all_input_nodes, node) if node.op == "call_function" else ():
            tensor = each.meta.get("val")
            if not isinstance(tensor, torch.Tensor):
                continue
            if tensor.layout is not torch.strided:
                raise refusal(origin_of([node]), f"it has only dense tensors, and this one is {tensor.layout}")
            if tensor.dtype not in DTYPES:
                dtype_of(tensor.dtype, origin_of([node]))


def read_graph(
    module: torch.fx.GraphModule, example_inputs: Sequence[Any], target: Target, generic: bool = False
) -> LoopGraph:
    _require_plain_tensors(module)
    with lowered(module, example_inputs, generic) as graph:
        reader = Reader(graph, target, generic)
        inputs = tuple(
            reader.home(name).buffer if name in graph.graph_inputs_original else None
            for name in graph.graph_input_names
        )
        groups = [group for operation in graph.operations for group in reader.groups(operation)]
        outputs = tuple(reader.output(value) for value in graph.graph_outputs)
        constants = {name: tensor for name, tensor in graph.constants.items() if name in reader.buffers}
        return LoopGraph(reader.buffers, inputs, constants, groups, outputs, frozenset(reader.assertions))
