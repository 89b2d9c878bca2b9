"""Runs a model in eager PyTorch without disturbing the state that the NPU's run starts from."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import torch
from attrs import frozen

from togsim import TileCall
from togsim_debugging.check import compare, named_tensors
from togsim_executor import require_memory
from togsim_frontend import BeforeAllocating, Effects
from togsim_report import Verdict
from togsim_target import Error
from togsim_tile.host import Kernel

_PURPOSE = "the check against eager PyTorch"


@frozen(eq=False)
class Reference:
    """What a model gives and leaves behind in eager PyTorch. `outer` are the tensors beyond it that it changes."""

    oracle: str
    expected: Mapping[str, torch.Tensor]
    outer: Sequence[torch.Tensor] = ()
    random: frozenset[str] = frozenset()

    def judge(self, model: object, inputs: Sequence[Any], outputs: Any) -> Verdict:
        """Takes the model and its inputs after the NPU's run."""
        state = None if isinstance(model, Kernel) else model
        actual = named_tensors({"output": outputs, "inputs": inputs, "model": state, "outer state": self.outer})
        return compare(actual, self.expected, self.oracle, self.random)


def run_eagerly(model: Callable[..., Any], inputs: Sequence[Any]) -> Reference:
    """The model and its inputs are copied together, to keep their aliasing. Any other tensor is restored afterwards.

    A tile kernel runs on its interpreter.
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
        return Reference("the tile interpreter", named_tensors({"inputs": inputs}))
    model, inputs = deepcopy((model, inputs), copies)
    effects = Effects(list(named_tensors({"": (model, inputs)}).values()))
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        with BeforeAllocating(lambda size: require_memory(size, _PURPOSE)), effects:
            output = model(*inputs)
        # The output may be a view of an outer tensor, so both are copied before that is restored.
        after, saved = [whole for whole, _ in effects.changed], {}
        expected = {"output": output, "inputs": inputs, "model": model, "outer state": after}
        for name, tensor in named_tensors(expected).items():
            is_outer = any(
                tensor.layout is torch.strided and tensor.untyped_storage() is x.untyped_storage() for x in after
            )
            saved[name] = tensor.clone() if is_outer else tensor, effects.is_random(tensor)
        for whole, before in effects.changed:
            whole.copy_(before)
    random = frozenset(name for name, (_, is_random) in saved.items() if is_random)
    return Reference("eager PyTorch", {name: tensor for name, (tensor, _) in saved.items()}, after, random)
