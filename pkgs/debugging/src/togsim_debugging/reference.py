"""Runs a model in eager PyTorch without disturbing the state that the NPU's run starts from."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import torch
from attrs import field, frozen

from togsim import TileCall
from togsim_debugging.check import MODEL_TOLERANCES, compare, named_tensors
from togsim_debugging.training import Steps, state_of
from togsim_device import on_host
from togsim_executor import require_memory
from togsim_frontend import BeforeAllocating, Effects, device_ops_on_host, is_training_step
from togsim_report import Verdict
from togsim_target import Error
from togsim_tile.host import Kernel

_PURPOSE = "the check against eager PyTorch"


@frozen(eq=False)
class Reference:
    """What a model gives and leaves behind in eager PyTorch. `outer` are the tensors beyond it that it changes.

    A training step also has the `leaves` and the `optimisers` beyond it, and elements that rounding leaves `undecided`.
    Under autocast, any float may be off by the `least_share` that the narrow type allows.
    """

    oracle: str
    expected: Mapping[str, torch.Tensor]
    outer: Sequence[torch.Tensor] = ()
    random: frozenset[str] = frozenset()
    leaves: Sequence[torch.Tensor] = ()
    optimisers: Sequence[torch.optim.Optimizer] = ()
    undecided: Mapping[str, torch.Tensor] = field(factory=dict)
    least_share: float = 0

    def judge(self, model: object, inputs: Sequence[Any], outputs: Any) -> Verdict:
        """Takes the model and its inputs after the NPU's run."""
        state = None if isinstance(model, Kernel) else model
        actual = _named(outputs, inputs, state, self.outer, self.leaves, self.optimisers)
        for name, mask in self.undecided.items():
            if name in actual and actual[name].shape == mask.shape:
                actual[name] = torch.where(mask, self.expected[name], actual[name])
        return compare(actual, self.expected, self.oracle, self.random, self.least_share)


def _named(
    output: Any,
    inputs: Sequence[Any],
    model: object,
    outer: Sequence[torch.Tensor],
    leaves: Sequence[torch.Tensor],
    optimisers: Sequence[torch.optim.Optimizer],
) -> dict[str, torch.Tensor]:
    named = named_tensors({"output": output, "inputs": inputs, "model": model, "outer state": outer})
    gradients = {f"{name}.grad": x.grad for name, x in named.items() if x.is_leaf and x.grad is not None}
    trained = {"gradients": [leaf.grad for leaf in leaves], "optimiser state": state_of(list(optimisers))}
    return {name: on_host(x) for name, x in (named | gradients | named_tensors(trained)).items()}


@device_ops_on_host()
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
    copies: dict[int, Any] = {id(tensor): tensor.detach().clone() for tensor in tensors if not tensor.is_leaf}
    if isinstance(model, Kernel):
        inputs = deepcopy(inputs, copies)
        TileCall.of(model, inputs, {}).interpret()
        return Reference("the tile interpreter", named_tensors({"inputs": inputs}))
    # Copying an exported program uses names that PyTorch itself has deprecated.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        model, inputs = deepcopy((model, inputs), copies)
    effects, steps = Effects(list(named_tensors({"": (model, inputs)}).values())), Steps()
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        with (
            torch.set_grad_enabled(is_training_step(model, inputs)),
            steps.watching(),
            BeforeAllocating(lambda size: require_memory(size, _PURPOSE)),
            effects,
        ):
            output = model(*inputs)
        after, leaves = [whole for whole, _ in effects.changed], list(effects.gradients)
        optimisers = [each for each in steps.optimisers if not any(each is copy for copy in copies.values())]
        least_share = max((MODEL_TOLERANCES[dtype].relative for dtype in effects.autocast_to), default=0)
        masks = steps.undecided(max(least_share, MODEL_TOLERANCES[torch.float32].relative))
        expected, random, undecided = {}, set(), {}
        for name, tensor in _named(output, inputs, model, after, leaves, optimisers).items():
            storage = tensor.untyped_storage() if tensor.layout is torch.strided else None
            # The output may be a view of an outer tensor, so both are copied before that is restored.
            expected[name] = tensor.clone() if any(storage is on_host(x).untyped_storage() for x in after) else tensor
            if effects.is_random(tensor):
                random.add(name)
            if storage in masks:
                undecided[name] = masks[storage].as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
        for whole, before in effects.changed:
            whole.copy_(before)
        for leaf, gradient in effects.gradients.items():
            leaf.grad = gradient
        steps.undo()
    return Reference("eager PyTorch", expected, after, frozenset(random), leaves, optimisers, undecided, least_share)
