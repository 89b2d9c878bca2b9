"""Hands torch tensors to the executor as plain memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from togsim_device import on_host
from togsim_executor import Allocation, Binding
from togsim_frontend import storage_bytes, torch_dtype
from togsim_graph_ir import Graph, View
from togsim_target import Error


class Allocations:
    """Gives each storage one allocation for as long as it lives."""

    def __init__(self) -> None:
        self._of: WeakKeyDictionary[torch.UntypedStorage, Allocation] = WeakKeyDictionary()

    def of(self, tensor: torch.Tensor) -> Allocation:
        return self._of.setdefault(on_host(tensor).untyped_storage(), Allocation())

    def bind(self, graph: Graph, arguments: Sequence[Any], with_values: bool) -> tuple[dict[str, Binding], list[Any]]:
        """The bindings for one call, and its outputs, which the call is then to fill.

        Without values, its outputs are meta tensors, which cannot be mistaken for numbers.
        """
        tensors = {name: tensor for name, tensor in zip(graph.inputs, arguments, strict=True) if name is not None}
        for tensor in tensors.values():
            _check_device(tensor, needs_values=with_values)
        for view in graph.outputs:
            if isinstance(view, View) and view.buffer not in tensors:
                tensors[view.buffer] = _result_memory(graph.buffers[view.buffer].size_bytes, with_values)
        outputs = [_view(tensors[each.buffer], each) if isinstance(each, View) else each for each in graph.outputs]
        return {name: self._binding(tensor) for name, tensor in tensors.items()}, outputs

    def named(self, model: object, inputs: Sequence[Any]) -> dict[str, Allocation]:
        """A module's parameters and buffers by their own names, and the inputs as `input0`, `input1.key` and so on."""
        named = {name: x for number, value in enumerate(inputs) for name, x in _within(f"input{number}", value)}
        if isinstance(model, torch.nn.Module):
            state = *model.named_parameters(remove_duplicate=False), *model.named_buffers(remove_duplicate=False)
            named |= {name.replace("_orig_mod.", ""): tensor for name, tensor in state}
        return {name: self.of(tensor) for name, tensor in named.items() if tensor.layout == torch.strided}

    def _binding(self, tensor: torch.Tensor) -> Binding:
        start = _start_bytes(tensor)
        return Binding(self.of(tensor), start, None if tensor.is_meta else storage_bytes(tensor)[start:])


def _start_bytes(tensor: torch.Tensor) -> int:
    return int(tensor.storage_offset()) * tensor.element_size()


def _check_device(tensor: torch.Tensor, needs_values: bool) -> None:
    if tensor.is_meta and needs_values:
        raise Error(
            f"a {tuple(tensor.shape)} input or weight is a meta tensor, which has no values to compute with. "
            "Use mode 'timing', or real tensors"
        )
    if tensor.device.type not in ("cpu", "meta"):
        raise Error(f"a {tuple(tensor.shape)} input or weight is on {tensor.device}; move it to the CPU")


def _result_memory(size_bytes: int, with_values: bool) -> torch.Tensor:
    if not with_values:
        return torch.empty(size_bytes, dtype=torch.uint8, device="meta")
    # NumPy asks for huge pages. With torch's allocator, page faults cost more than most kernels.
    return torch.from_numpy(np.empty(size_bytes, np.uint8))


def _view(memory: torch.Tensor, view: View) -> torch.Tensor:
    tensor = torch.empty(0, dtype=torch_dtype(view.dtype), device=memory.device)
    offset = _start_bytes(memory) // view.dtype.bytes + view.offset
    return tensor.set_(memory.untyped_storage(), offset, view.sizes, view.strides)


def _within(name: str, value: Any) -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield name, value
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _within(f"{name}.{key}", item)


def draw_random_key(graph: Graph) -> int:
    """From PyTorch's generator, which a graph without random ops leaves as it was."""
    is_random = any(each.seeds for each in graph.walk())
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_()) if is_random else 0
