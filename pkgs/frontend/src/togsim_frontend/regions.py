"""The subgraphs that `torch.compiler.nested_compile_region` marks, which are lowered once however often they run."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Self

import torch
from attrs import frozen
from torch._higher_order_ops.passes.inline_invoke_subgraph import inline_invoke_subgraph_nodes
from torch.fx import GraphModule, Node

_INVOKE = torch.ops.higher_order.invoke_subgraph


@frozen
class RegionCall:
    """A call in a graph from AOTAutograd. It gives its results, and then the operands at the places `updated`."""

    name: str
    module: GraphModule
    operands: Sequence[Any]
    updated: Sequence[int]

    @classmethod
    def of(cls, node: Any) -> Self | None:
        if node.target is _INVOKE:
            subgraph, _, *operands = node.args
            return cls(subgraph.target, getattr(node.graph.owning_module, subgraph.target), operands, [])
        if node.target is not torch.ops.higher_order.auto_functionalized_v2 or node.args[0] is not _INVOKE:
            return None
        given, name = node.kwargs, node.kwargs["subgraph"].target
        module = getattr(node.graph.owning_module, name)
        places = range(len(module.graph.find_nodes(op="placeholder")))
        bases = {place: given[key] for place in places if (key := f"_arg{place}_base_index") in given}
        operands = [given["_all_bases"][bases[place]] if place in bases else given[f"arg{place}"] for place in places]
        return cls(name, module, operands, sorted(bases, key=bases.__getitem__))


def inline_regions(module: GraphModule, every: bool) -> None:
    """Takes a graph as Dynamo gives it, and inlines `every` region, or those that cannot stay one.

    A region that stays updates in place only inputs of the graph that nothing else uses, as a layer does its KV cache.
    """
    calls = module.graph.find_nodes(op="call_function", target=_INVOKE)
    for child in module.children():
        if isinstance(child, GraphModule):
            inline_regions(child, every=True)
    first_calls = {call.args[1]: _module_stack(call) for call in reversed(calls)}
    inlined = [call for call in calls if every or any(_is_shared_and_updated(call))]
    for call in inlined:
        old, traced, actual = set(module.graph.nodes), first_calls[call.args[1]], _module_stack(call)
        inline_invoke_subgraph_nodes(module, [call])
        for node in set(module.graph.nodes) - old:
            _move_to_module(node, traced, actual)
    if inlined:
        module.recompile()


def _is_shared_and_updated(call: Node) -> Iterator[bool]:
    for operand in call.all_input_nodes:
        tensor = operand.meta.get("example_value")
        if isinstance(tensor, torch.Tensor) and (tensor.is_inference() or tensor._version):
            yield operand.op != "placeholder" or len(operand.users) > 1 or tensor._is_view()


def _module_stack(node: Node) -> dict[str, tuple[str, type]]:
    return dict(node.meta.get("nn_module_stack") or {})


def _move_to_module(node: Node, traced: dict[str, tuple[str, type]], actual: dict[str, tuple[str, type]]) -> None:
    """A region is traced at its first call, so its nodes name that call's module."""
    if traced and actual:
        old, new = (next(reversed(stack.values()))[0] for stack in (traced, actual))
        node.meta["nn_module_stack"] = {
            key: (new + path.removeprefix(old) if path.startswith(old) else path, kind)
            for key, (path, kind) in _module_stack(node).items()
        }


def keep_origins_in_regions(module: GraphModule) -> None:
    """PyTorch traces a region that updates its operands by calling it, and only interpreting it keeps source lines."""
    for call in module.graph.find_nodes(op="call_function", target=_INVOKE):
        region = getattr(module, call.args[0].target)
        region.forward = partial(_interpret, region)


def _interpret(region: GraphModule, *operands: Any) -> Any:
    with torch.fx.traceback.preserve_node_meta():
        return torch.fx.Interpreter(region).run(*operands)
