"""A hand-written kernel as a torch operator, so that it runs inside a compiled model."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import torch

from togsim.tile_program import TileCall, identifier, launch_of, require_kernel
from togsim_graph_ir import Strided, Workspace
from togsim_frontend.prebuilt import PREBUILT
from togsim_graph_ir import Launch
from togsim_target import Error
from togsim_tile import Out
from togsim_tile.compiler import compile_kernel
from togsim_tile.graph import Operand
from togsim_tile.language.kernel import Kernel

_NAMESPACE = "togsim_tile"
_serials = count()


def custom_op(kernel: Kernel, /, **constants: Any) -> Callable[..., None]:
    """A function of the kernel's tensors that writes its outputs in place, for use in a model.

    In a compiled model it is one launch on the NPU. In eager PyTorch, the host works out what the kernel means.
    """
    roles = {name: role for name, role in require_kernel(kernel).roles().items() if role is not None}
    written = [place for place, role in enumerate(roles.values()) if role is Out]
    if not written or kernel.takes_any_number_of_tensors:
        raise Error(f"{kernel.source}: to be an operator, {kernel.name} needs a tl.Out, and no *tensors")
    call = kernel.bind((), dict.fromkeys(roles) | constants)

    def blank(*tensors: torch.Tensor) -> list[torch.Tensor]:
        return [tensors[place].new_empty(tensors[place].shape) for place in written]

    def on_host(*tensors: torch.Tensor) -> list[torch.Tensor]:
        given = [x.clone(memory_format=torch.contiguous_format) if n in written else x for n, x in enumerate(tensors)]
        TileCall.of(kernel, (), dict(zip(roles, given, strict=True)) | constants).interpret()
        return [given[place] for place in written]

    def prebuild(workspace: Workspace, tensors: Sequence[Strided]) -> Launch:
        graph = call.record([Operand(x.dtype, x.sizes, x.strides, x.offset) for x in tensors])
        compiled = compile_kernel(call, graph, workspace.target)
        scratch = [workspace.temporary(each.operand.dtype, each.operand.shape) for each in compiled.workspaces]
        return launch_of(graph, compiled, [tensor.buffer for tensor in (*tensors, *scratch)])

    name = f"{identifier(kernel.name)}_{next(_serials)}"
    schema = f"({', '.join(f'Tensor t{place}' for place in range(len(roles)))}) -> Tensor[]"
    torch.library.custom_op(f"{_NAMESPACE}::{name}", on_host, mutates_args=(), schema=schema).register_fake(blank)
    operator = getattr(getattr(torch.ops, _NAMESPACE), name)
    PREBUILT[operator] = prebuild, written

    def run(*tensors: torch.Tensor) -> None:
        for place, result in zip(written, operator(*tensors), strict=True):
            tensors[place].copy_(result)

    return run
