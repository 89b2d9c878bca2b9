"""A captured graph as plain data.

The lowering is given a record and nothing else, so the record is a sound key for its result.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from attrs import evolve, frozen
from torch._inductor import config as inductor_config
from torch._ops import HigherOrderOperator, OpOverload
from torch.fx import GraphModule, Node

from togsim_frontend.captured_graph import CapturedGraph
from togsim_frontend.dtypes import DTYPES, dtype_of
from togsim_frontend.origins import node_origin, origin_of, refusal
from togsim_frontend.regions import RegionCall
from togsim_frontend.tensors import TensorType, contents_of
from togsim_graph_ir import Origin

# The targets that are no ATen op.
GETITEM, REGION = "getitem", "region"

_PLAIN = (type(None), bool, int, float, str)
_NAMED = (torch.dtype, torch.layout, torch.memory_format)


@frozen
class Reference:
    """The result of an earlier node."""

    node: str


@frozen
class TorchName:
    """A dtype, a layout or a memory format by its name in `torch`; or "cpu", the device."""

    name: str


@frozen
class NodeRecord:
    """`value` has the type of each tensor that the node gives, and `notes` what togsim's rules noted on it."""

    name: str
    op: str
    target: str
    args: Any = ()
    kwargs: Any = None
    value: Any = None
    origin: Origin | None = None
    notes: Any = None


@frozen
class ConstantRecord:
    """`contents` is None for a constant that was made from a meta tensor."""

    type: TensorType
    contents: bytes | None


@frozen
class GraphRecord:
    """`regions` are the subgraphs that `nested_compile_region` marked.

    `torch_settings` are PyTorch's global switches as they stood, since Inductor's lowerings read those too.
    """

    nodes: tuple[NodeRecord, ...]
    constants: Mapping[str, ConstantRecord]
    regions: Mapping[str, GraphRecord]
    dynamic: bool = False
    weights: tuple[int, ...] = ()
    torch_settings: Mapping[str, object] | None = None


def record_graph(graph: CapturedGraph) -> GraphRecord:
    """Refuses, by its op and line, whatever plain data cannot describe."""
    return evolve(
        _record(graph.module),
        dynamic=graph.size_classes is not None,
        weights=graph.weights,
        torch_settings=_torch_settings(),
    )


def _torch_settings() -> dict[str, object]:
    inductor = inductor_config.save_config_portable(ignore_private_configs=False)
    return {key: value for key, value in inductor.items() if isinstance(value, _PLAIN)} | {
        "version": str(torch.__version__),
        "default_dtype": str(torch.get_default_dtype()),
        "deterministic_algorithms": torch.are_deterministic_algorithms_enabled(),
    }


def _record(module: GraphModule) -> GraphRecord:
    constants: dict[str, ConstantRecord] = {}
    regions: dict[str, GraphRecord] = {}

    def records() -> Iterator[NodeRecord]:
        for node in module.graph.nodes:
            if node.op == "get_attr":
                if isinstance(constant := _attribute(node), torch.Tensor):
                    constants[node.target] = ConstantRecord(
                        evolve(_plain(constant, node), offset=0), contents_of(constant)
                    )
                    yield NodeRecord(node.name, node.op, node.target, value=constants[node.target].type)
            elif (call := RegionCall.of(node)) is not None:
                if call.name not in regions:
                    regions[call.name] = _record(call.module)
                yield _call(node, REGION, (call.name, call.operands, call.updated), {})
            elif node.op == "call_function":
                yield _call(node, _target(node), node.args, node.kwargs)
            else:
                value = _plain(node.meta.get("val"), node) if node.op == "placeholder" else None
                yield NodeRecord(node.name, node.op, node.name, _plain(node.args, node), value=value)

    return GraphRecord(tuple(records()), constants, regions)


def _attribute(node: Node) -> object:
    return operator.attrgetter(str(node.target))(node.graph.owning_module)


def _call(node: Node, target: str, args: Any, kwargs: Any) -> NodeRecord:
    notes = {key: note for key, note in node.meta.get("custom", {}).items() if str(key).startswith("togsim")}
    args, kwargs, value, notes = _plain((args, kwargs, node.meta.get("val"), notes), node)
    return NodeRecord(node.name, node.op, target, args, kwargs, value, node_origin(node), notes)


def _target(node: Node) -> str:
    if node.target is operator.getitem:
        return GETITEM
    if isinstance(node.target, OpOverload):
        return str(node.target)
    reason = (
        "it is a higher-order op" if isinstance(node.target, HigherOrderOperator) else "togsim has no lowering for it"
    )
    raise refusal(origin_of([node]), reason)


def _blamed(node: Node) -> Origin:
    """An input or a constant has no source line, so the first op that uses it takes the blame."""
    return origin_of([node if node.op == "call_function" else next(iter(node.users), node)])


def _plain(value: Any, node: Node) -> Any:
    if isinstance(value, Node):
        if value.op == "get_attr" and not isinstance(_attribute(value), torch.Tensor):
            raise refusal(_blamed(node), "it takes an object that is no tensor, such as a generator of its own")
        return Reference(value.name)
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, tuple | list):
        items = [_plain(item, node) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, dict):
        return {key: _plain(item, node) for key, item in value.items()}
    if isinstance(value, _NAMED):
        return TorchName(str(value).removeprefix("torch."))
    if isinstance(value, torch.device):
        return TorchName("cpu")
    if isinstance(value, torch.Tensor):
        return _tensor_type(value, node)
    if isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
        raise refusal(_blamed(node), "it gives Python a number that depends on a tensor's values")
    raise refusal(_blamed(node), f"it takes a {type(value).__name__}")


def _tensor_type(tensor: torch.Tensor, node: Node) -> TensorType:
    if tensor.layout is not torch.strided:
        raise refusal(_blamed(node), f"it has only dense tensors, and this one is {tensor.layout}")
    if tensor.dtype not in DTYPES:
        dtype_of(tensor.dtype, _blamed(node))
    if any(isinstance(size, torch.SymInt) for size in tensor.shape):
        raise refusal(_blamed(node), "the shape of its result depends on a tensor's values")
    return TensorType.of(tensor)
