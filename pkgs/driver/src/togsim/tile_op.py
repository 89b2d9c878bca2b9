"""A hand-written kernel as a torch operator, so that it runs inside a compiled model."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from typing import Any

import torch
from attrs import evolve

from togsim.tile_program import TileCall, identifier, launch_of, require_kernel
from togsim_executor import ClassEnds
from togsim_frontend import external_operator
from togsim_graph_ir import Buffer, ExternalOp, Graph, Launch, fresh_name, parse_graph, print_graph
from togsim_target import Error, Target
from togsim_tile import Out
from togsim_tile.host import Call, Kernel, Operand, compile_kernel

_serials = count()
# The kernel behind each operator, with its constants, by the name that its `ExternalOp`s have.
_CALLS: dict[str, Call] = {}


def custom_op(kernel: Kernel, /, **constants: Any) -> Callable[..., None]:
    """A function of the kernel's tensors that writes its outputs in place, for use in a model.

    In a compiled model it is one launch on the NPU. In eager PyTorch, the host works out what the kernel means.
    """
    roles = {name: role for name, role in require_kernel(kernel).roles().items() if role is not None}
    written = [place for place, role in enumerate(roles.values()) if role is Out]
    if not written or kernel.takes_any_number_of_tensors:
        raise Error(f"{kernel.source}: to be an operator, {kernel.name} needs a tl.Out, and no *tensors")
    name = f"togsim_tile_{identifier(kernel.name)}_{next(_serials)}"
    _CALLS[name] = kernel.bind((), dict.fromkeys(roles) | constants)

    def on_host(*tensors: torch.Tensor) -> list[torch.Tensor]:
        given = [x.clone(memory_format=torch.contiguous_format) if n in written else x for n, x in enumerate(tensors)]
        TileCall.of(kernel, (), dict(zip(roles, given, strict=True)) | constants).interpret()
        return [given[place] for place in written]

    return external_operator(name, written, on_host)


def linked(text: str, target: Target) -> str:
    """A graph's text with each hand-written kernel compiled for the target; the same string if it has none."""
    if not any(name in text for name in _CALLS):
        return text

    def link(graph: Graph) -> Graph:
        buffers = dict(graph.buffers)
        steps = [_launch(step, buffers, target) if isinstance(step, ExternalOp) else step for step in graph.steps]
        return evolve(graph, buffers=buffers, steps=tuple(steps))

    return print_graph(parse_graph(text).transformed(link))


def linked_classes(classes: Iterable[ClassEnds], target: Target) -> Iterator[ClassEnds]:
    """A hand-written kernel may refuse the sizes at the ends of a class."""
    for bottom, top in classes:
        with suppress(Error):
            yield linked(bottom, target), linked(top, target)


def _launch(op: ExternalOp, buffers: dict[str, Buffer], target: Target) -> Launch:
    """Adds the kernel's workspaces to `buffers`."""
    call = _CALLS[op.name]
    graph = call.record([Operand(view.dtype, view.sizes, view.strides, view.offset) for view in op.arguments])
    compiled, names = compile_kernel(call, graph, target), [view.buffer for view in op.arguments]
    for workspace in compiled.workspaces:
        names.append(fresh_name("workspace", buffers))
        buffers[names[-1]] = Buffer(workspace.operand.dtype, workspace.operand.elements)
    launch = launch_of(graph, compiled, names)
    return evolve(launch, origin=evolve(launch.origin, module=op.origin.module))
