"""Reads Inductor's lowered graph into the graph IR."""

from collections.abc import Iterable, Sequence
from typing import Any

import sympy
from attrs import define, evolve, field
from torch._inductor import ir
from torch._inductor.virtualized import V

from togsim_frontend.dtypes import dtype_of
from togsim_frontend.lowering.inductor import Lowering, lowered
from togsim_frontend.lowering.own_operator import OwnOperator
from togsim_frontend.lowering.recorder import Recorder
from togsim_frontend.lowering.region_calls import RegionLowering
from togsim_frontend.origins import origin_of, refusal
from togsim_frontend.record import GraphRecord
from togsim_frontend.tensors import contents_of
from togsim_graph_ir import Buffer, Dim, Graph, Group, Origin, Output, Repeat, Step, View, as_index


def _integers(values: Sequence[Any]) -> tuple[int, ...]:
    return tuple(int(value) for value in values)


@define
class Reader:
    graph: Lowering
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
            return evolve(self.view(layout.view), sizes=(), strides=())
        elements = 0 if 0 in layout.size else int(layout.storage_size())
        buffer = self.buffers.setdefault(name, Buffer(dtype_of(layout.dtype, self.origin), elements))
        return View(name, buffer.dtype, (), ())

    def view(self, tensor: Any) -> View:
        home, layout = self.home(tensor.get_name()), tensor.get_layout()
        dtype = dtype_of(tensor.get_dtype(), self.origin)
        return View(
            home.buffer, dtype, _integers(layout.size), _integers(layout.stride), home.offset + int(layout.offset)
        )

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

    def steps(self, operation: Any) -> list[Step]:
        steps: Sequence[Step]
        self.origin = origin_of(operation.get_origins())
        if isinstance(operation, ir.NopKernel):
            return []
        if isinstance(operation, ir.ComputedBuffer):
            steps = self._loops(operation)
        elif isinstance(operation, OwnOperator):
            self.origin = origin_of([operation.fx_node])
            out = self.view(operation)
            steps = [] if 0 in out.sizes else operation.build(out, *map(self.view, operation.inputs))
        else:
            node = getattr(operation, "fx_node", None)
            raise refusal(origin_of([node]) if node else self.origin, "togsim has no lowering for it")
        return [evolve(step, origin=self.origin + step.origin) for step in steps]

    def output(self, value: Any) -> Output:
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
        return self.view(value)


def _merged(steps: Iterable[Step]) -> tuple[Step, ...]:
    """Successive calls of one region are one repeat."""
    merged: list[Step] = []
    for step in steps:
        last = merged[-1] if merged else None
        if isinstance(step, Repeat) and isinstance(last, Repeat) and step.region is last.region:
            merged[-1] = evolve(last, iterations=last.iterations + step.iterations)
        else:
            merged.append(step)
    return tuple(merged)


def read_graph(record: GraphRecord) -> Graph:
    """Each group of the result has one store."""
    with lowered(record, RegionLowering(record.regions, read_graph)) as graph:
        reader = Reader(graph)
        inputs = tuple(
            reader.home(name).buffer if name in graph.graph_inputs_original else None
            for name in graph.graph_input_names
        )
        steps = _merged(step for operation in graph.operations for step in reader.steps(operation))
        outputs = tuple(reader.output(value) for value in graph.graph_outputs)
    return Graph(
        buffers=reader.buffers,
        inputs=inputs,
        steps=steps,
        outputs=outputs,
        constants={name: contents_of(tensor) for name, tensor in graph.constants.items() if name in reader.buffers},
        seeds=tuple(name for name in graph.seeds if name in reader.buffers),
        assertions=frozenset(reader.assertions),
        dynamic=record.dynamic,
    )


def read_node_views(record: GraphRecord) -> dict[str, View]:
    views = {}
    with lowered(record, RegionLowering(record.regions, read_graph)) as graph:
        reader = Reader(graph)
        for node, result in graph.env.items():
            stored = result.data if isinstance(result, ir.TensorBox) else None
            stored = stored.data if isinstance(stored, ir.StorageBox) else stored
            computes = node.op == "call_function" and not getattr(node.target, "is_view", False)
            if computes and isinstance(stored, ir.Buffer | ir.ReinterpretView):
                views[node.name] = reader.view(stored)
    return views
