"""torchao keeps int4 weights in an int8 each. A graph gets them two to a byte instead, and unpacks them itself."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.fx import GraphModule, Node
from torch.utils.weak import WeakTensorKeyDictionary

from togsim_rules.common import aten, prims
from togsim_target import Error

_NARROW_TYPES = [getattr(torch, f"int{bits}") for bits in range(1, 5)]
# So that a weight keeps its place in DRAM from call to call.
_packed = WeakTensorKeyDictionary()


def int4_arguments(arguments: Sequence[Any]) -> frozenset[int]:
    """Takes those of a graph as Dynamo gives it, in which a tensor subclass is still whole."""
    return frozenset(at for at, each in enumerate(arguments) if getattr(each, "target_dtype", None) in _NARROW_TYPES)


def _is_marked(node: Node, marked: frozenset[int]) -> bool:
    described = node.meta.get("desc")
    return (
        getattr(described, "attr", None) == "qdata" and getattr(getattr(described, "base", None), "idx", None) in marked
    )


def _can_pack(node: Node) -> bool:
    weight = node.meta["val"]
    is_static = weight.ndim > 0 and all(isinstance(size, int) for size in weight.shape) and weight.is_contiguous()
    reads = all(isinstance(user.target, OpOverload) and not user.target._schema.is_mutable for user in node.users)
    return bool(node.users and reads and is_static and weight.dtype is torch.int8 and weight.shape[-1] % 2 == 0)


def _unpack(node: Node) -> None:
    """The placeholder becomes one of half the size."""
    weight, users, graph = node.meta["val"], list(node.users), node.graph

    def call(op: OpOverload, *arguments: Any, **options: Any) -> Node:
        new = graph.call_function(op, arguments, options)
        values = torch.fx.node.map_arg(arguments, lambda each: each.meta["val"])
        new.meta = users[0].meta | {"val": op(*values, **options)}
        return new

    with weight.fake_mode, graph.inserting_before(next(each for each in graph.nodes if each in users)):
        node.meta["val"] = torch.empty(*weight.shape[:-1], weight.shape[-1] // 2, dtype=torch.int8)
        options = {"dtype": torch.int8, "device": torch.device("cpu"), "requires_grad": False}
        shifts = call(prims.iota.default, 2, start=4, step=-4, **options)
        raised = call(aten.bitwise_left_shift.Tensor, call(aten.unsqueeze.default, node, -1), shifts)
        whole = call(aten.view.default, call(aten.bitwise_right_shift.Tensor_Scalar, raised, 4), list(weight.shape))
    for user in users:
        user.replace_input_with(node, whole)


def take_packed_weights(module: GraphModule, marked: frozenset[int]) -> dict[int, Tensor]:
    """Rewrites a graph for inference. Gives the new fake tensor of each input that must now be `packed`."""
    inputs = module.graph.find_nodes(op="placeholder")
    chosen = [number for number, node in enumerate(inputs) if _is_marked(node, marked) and _can_pack(node)]
    for number in chosen:
        _unpack(inputs[number])
    if chosen:
        module.recompile()
    return {number: inputs[number].meta["val"] for number in chosen}


def packed(weight: Tensor) -> Tensor:
    if not weight.is_meta and weight.numel() and (weight.min() < -8 or weight.max() > 7):
        raise Error(f"a {tuple(weight.shape)} weight is marked as int4, and has values outside -8 to 7")
    pairs = weight[..., 0::2] & 15 | weight[..., 1::2] << 4
    kept: Tensor = _packed.setdefault(weight, pairs)  # type: ignore[no-untyped-call]
    return kept.copy_(pairs)
