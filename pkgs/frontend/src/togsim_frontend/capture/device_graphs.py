"""Compiles a graph of the `npu` device as the same graph of the CPU, so that both get the same kernels."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import torch
from torch.amp import autocast_mode
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

from togsim_device import NPU, autocast_as_cpu, is_npu, names_npu
from togsim_frontend.capture.user_code import user_line

# Whether the fake tensor of a tensor of the device is to be a CPU one.
traces_npu_as_cpu = ContextVar("traces_npu_as_cpu", default=False)


def _nodes(module: GraphModule) -> Iterator[Node]:
    return (node for part in module.modules() if isinstance(part, GraphModule) for node in part.graph.nodes)


def _traced(node: Any) -> Any:
    return node.meta.get("example_value") if isinstance(node, Node) else None


def uses_npu(module: GraphModule, example_inputs: Sequence[Any]) -> bool:
    return any(map(is_npu, example_inputs)) or any(
        is_npu(_traced(node)) or names_npu(node.kwargs.get("device")) for node in _nodes(module)
    )


def compile_for_device(
    module: GraphModule, example_inputs: Sequence[Any], compile_as_cpu: Callable[[], Callable[..., Any]]
) -> Callable[..., Any]:
    """`compile_as_cpu` gives a function whose new tensors are all the device's. Each result is then put where it was
    traced, and each gradient where its input is.
    """
    traced = [_traced(result) for result in tree_leaves(module.graph.output_node().args)]
    devices = [each.device if isinstance(each, torch.Tensor) else None for each in traced]
    _move_to_cpu(module)
    _name_the_caller(module)
    token = traces_npu_as_cpu.set(True)
    try:
        with autocast_as_cpu():
            compiled = compile_as_cpu()
    finally:
        traces_npu_as_cpu.reset(token)
    if all(map(is_npu, example_inputs)) and all(device is None or names_npu(device) for device in devices):
        return compiled

    def with_transfers(*inputs: Any) -> list[Any]:
        differentiates = torch.is_grad_enabled()
        results = compiled(*(x.to(NPU) if differentiates and getattr(x, "requires_grad", False) else x for x in inputs))
        return [x if device is None else x.to(device) for x, device in zip(results, devices, strict=True)]

    return with_transfers


def _name_the_caller(module: GraphModule) -> None:
    """If one of PyTorch's own modules or functions is compiled directly, its ops have no line but that of the call."""
    file, _, line = user_line().rpartition(":")
    for node in _nodes(module) if file else ():
        node.meta["stack_trace"] = f'File "{file}", line {line}\n{node.meta.get("stack_trace") or ""}'


def _move_to_cpu(module: GraphModule) -> None:
    def move(value: Any) -> Any:
        return torch.device("cpu") if names_npu(value) else value

    for node in list(_nodes(module)):
        if node.target is autocast_mode._enter_autocast:
            node.update_arg(0, "cpu")
        node.args, node.kwargs = torch.fx.node.map_aggregate((node.args, node.kwargs), move)
        if node.op == "call_method" and node.target in ("to", "cpu", "npu"):
            node.target = "cpu" if node.target == "npu" else node.target
            if is_npu(_traced(node)) != is_npu(_traced(node.args[0])):
                _keep_a_copy(node)
    for part in module.modules():
        if isinstance(part, GraphModule):
            part.recompile()


def _keep_a_copy(transfer: Node) -> None:
    """Within one device, `to` would give the tensor itself."""
    with transfer.graph.inserting_after(transfer):
        copy = transfer.graph.call_method("clone", (transfer,))
    copy.meta = dict(transfer.meta)
    transfer.replace_all_uses_with(copy, lambda user: user is not copy)
