"""Runs a model in eager PyTorch without disturbing the state that the NPU's run starts from."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import torch

from togsim import TileCall
from togsim_executor import require_memory
from togsim_frontend import BeforeAllocating
from togsim_target import Error
from togsim_tile.host import Kernel

_PURPOSE = "the check against eager PyTorch"


def run_eagerly(model: Callable[..., Any], inputs: Sequence[Any]) -> dict[str, Any]:
    """The model's `output`, and its `inputs` afterwards.

    It may update its inputs and its own buffers, so it runs on copies, made together to keep their aliasing. A tile
    kernel runs on its interpreter.
    """
    state = [*model.parameters(), *model.buffers()] if isinstance(model, torch.nn.Module) else []
    tensors = [value for value in (*state, *inputs) if isinstance(value, torch.Tensor)]
    if any(tensor.is_meta for tensor in tensors):
        raise Error("the model or its inputs are meta tensors, which have no values. Use --mode timing")
    copied_bytes = sum(storage.nbytes() for storage in {tensor.untyped_storage() for tensor in tensors})
    require_memory(copied_bytes, _PURPOSE)
    # deepcopy refuses the results of differentiable ops, such as an input that an embedding layer made.
    copies = {id(tensor): tensor.detach().clone() for tensor in tensors if not tensor.is_leaf}
    if isinstance(model, Kernel):
        inputs = deepcopy(inputs, copies)
        TileCall.of(model, inputs, {}).interpret()
        return {"output": None, "inputs": inputs}
    model, inputs = deepcopy((model, inputs), copies)
    with (
        torch.no_grad(),
        torch.random.fork_rng(devices=[]),
        BeforeAllocating(lambda size: require_memory(size, _PURPOSE)),
    ):
        return {"output": model(*inputs), "inputs": inputs}
