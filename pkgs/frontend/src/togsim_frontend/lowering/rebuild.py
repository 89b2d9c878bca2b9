"""Makes a graph that Inductor can lower out of a record, and of nothing else."""

import operator
from functools import cache
from typing import Any

import torch
from torch._subclasses import FakeTensorMode
from torch.fx import Graph, GraphModule, Node

from togsim_frontend.origins import ORIGIN
from togsim_frontend.record import GETITEM, REGION, ConstantRecord, GraphRecord, Reference, TorchName
from togsim_frontend.tensors import TensorType, storage_bytes


def call_region(name: str, operands: Any, updated: Any) -> None:
    """The target of a node that runs a region. It is lowered, and never called."""


def rebuilt(record: GraphRecord, fake_mode: FakeTensorMode) -> GraphModule:
    graph, nodes = Graph(), dict[str, Node]()

    @cache
    def fake(kind: TensorType) -> torch.Tensor:
        with fake_mode:
            return kind.empty()

    def restored(value: Any) -> Any:
        match value:
            case Reference(node=name):
                return nodes[name]
            case TorchName(name=name):
                return torch.device(name) if name == "cpu" else getattr(torch, name)
            case TensorType():
                return fake(value)
            case tuple() | list():
                return type(value)(map(restored, value))
            case dict():
                return {key: restored(item) for key, item in value.items()}
        return value

    for each in record.nodes:
        target = _function(each.target) if each.op == "call_function" else each.target
        nodes[each.name] = node = graph.create_node(
            each.op, target, restored(each.args), restored(each.kwargs), each.name
        )
        node.meta = {"val": restored(each.value), ORIGIN: each.origin, "custom": each.notes or {}}
    return GraphModule({name: _constant(constant) for name, constant in record.constants.items()}, graph)


def _function(target: str) -> Any:
    return {GETITEM: operator.getitem, REGION: call_region}.get(target) or operator.attrgetter(target)(torch.ops)


def _constant(constant: ConstantRecord) -> torch.Tensor:
    tensor = constant.type.empty("meta" if constant.contents is None else "cpu")
    if constant.contents:
        storage_bytes(tensor).data[:] = constant.contents
    return tensor
