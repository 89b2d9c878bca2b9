"""One call of a hand-written kernel, as a graph of one launch."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, Self

import numpy as np
import torch
from attrs import frozen

import togsim_graph_ir as graph_ir
from togsim_graph_ir import Buffer, KernelMapping, Launch, Origin, print_graph
from togsim_target import DType, Error, Target
from togsim_tile.host import Call, Compiled, Graph, Kernel, Operand, compile_kernel, interpret


def operand_of(tensor: Any, what: str) -> Operand:
    if not isinstance(tensor, torch.Tensor):
        raise Error(f"{what} must be a torch tensor, and is a {type(tensor).__name__}")
    name = str(tensor.dtype).removeprefix("torch.")
    if name not in DType or DType(name).is_pair or tensor.layout != torch.strided or tensor.is_neg():
        raise Error(
            f"{what} is a {tensor.layout} tensor of {name}; a kernel takes dense tensors of "
            f"{', '.join(dtype.value for dtype in DType if not dtype.is_pair)}"
        )
    return Operand(DType(name), tuple(tensor.shape), tensor.stride())


def require_kernel(kernel: object) -> Kernel:
    if not isinstance(kernel, Kernel):
        raise Error(f"this is a {type(kernel).__name__}, not a tile kernel; put @tl.kernel on a function")
    return kernel


def identifier(name: str) -> str:
    """A function's name, fit for paths and for torch's schemas."""
    return re.sub(r"\W|^\d", "_", name, flags=re.ASCII)


def launch_of(graph: Graph, compiled: Compiled, buffers: Sequence[str]) -> Launch:
    """`buffers` are those of the kernel's parameters and workspaces."""
    named = dict(zip(graph.parameters + compiled.workspaces, buffers, strict=True))
    return Launch(
        name=identifier(graph.name),
        kernel=graph_ir.Kernel(
            compiled.mlir,
            compiled.located_mlir,
            compiled.checks,
            compiled.spad_bytes,
        ),
        arguments=tuple(map(graph_ir.Operand, buffers)),
        writes=tuple(dict.fromkeys(buffer for parameter, buffer in named.items() if parameter.is_output)),
        origin=Origin((graph.name,), graph.source, notes=compiled.notes),
        cores=compiled.cores,
        macs=compiled.macs,
        gathers=compiled.address_sources is not None,
        address_sources=frozenset(named[parameter] for parameter in compiled.address_sources or ()),
        mapping=KernelMapping(graph.name, "hand", {"BUFFERS": 1 + compiled.overlaps, "CORES": compiled.cores}),
    )


def _share_memory(one: torch.Tensor, other: torch.Tensor) -> bool:
    if one.device.type != "cpu" or other.device.type != "cpu" or not (one.numel() and other.numel()):
        return one is other and bool(one.numel())
    as_integers = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
    arrays = [np.from_dlpack(tensor.detach().view(as_integers[tensor.itemsize])) for tensor in (one, other)]
    return bool(np.shares_memory(arrays[0], arrays[1]))


@frozen(eq=False)
class TileCall:
    call: Call
    graph: Graph
    tensors: tuple[torch.Tensor, ...]

    @classmethod
    def of(cls, kernel: Kernel, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Self:
        call, place = require_kernel(kernel).bind(arguments, keywords), f"{kernel.source}: {kernel.name}"
        for name, value in call.constants.items():
            if isinstance(value, torch.Tensor):
                raise Error(f"{place} is given a tensor for `{name}`; annotate that parameter as tl.Tensor or tl.Out")
        given = list(call.tensors())
        operands = [operand_of(tensor, f"{place}: `{name}`") for name, _, tensor in given]
        for (name, is_output, _), operand in zip(given, operands, strict=True):
            if is_output and any(n > 1 and not step for n, step in zip(operand.shape, operand.strides, strict=True)):
                raise Error(f"{place}: the output `{name}` is expanded, so its elements share memory; clone it")
        # Inputs are loaded ahead, so one that is also written would be read now before the write and now after.
        for (name, writes, tensor), (other_name, other_writes, other) in combinations(given, 2):
            if (writes or other_writes) and _share_memory(tensor, other):
                raise Error(
                    f"{place}: `{name}` and `{other_name}` share memory, and one is an output. To work in place, pass "
                    "the tensor once, as a tl.Out, and read that"
                )
        return cls(call, call.record(operands), tuple(tensor for *_, tensor in given))

    def text(self, target: Target) -> str:
        """The graph IR of a program that takes the call's tensors."""
        compiled = compile_kernel(self.call, self.graph, target)
        buffers = {
            each.name: Buffer(each.operand.dtype, each.operand.elements)
            for each in self.graph.parameters + compiled.workspaces
        }
        inputs = tuple(parameter.name for parameter in self.graph.parameters)
        launch = launch_of(self.graph, compiled, list(buffers))
        return print_graph(graph_ir.Graph(buffers=buffers, inputs=inputs, steps=(launch,)))

    def interpret(self) -> None:
        """Writes what the kernel means into its outputs, on the host."""
        flats = [
            tensor.detach().as_strided([parameter.operand.elements], [1])
            for parameter, tensor in zip(self.graph.parameters, self.tensors, strict=True)
        ]
        held = [
            flat.to(torch.float32 if flat.dtype in (torch.float16, torch.bfloat16) else flat.dtype) for flat in flats
        ]
        interpret(self.graph, [np.from_dlpack(each) if each.numel() else np.empty(0) for each in held])
        for parameter, flat, result in zip(self.graph.parameters, flats, held, strict=True):
            if parameter.is_output and result is not flat:
                flat.copy_(result)
