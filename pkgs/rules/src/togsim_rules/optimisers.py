"""PyTorch's fused optimiser steps, as the updates of each tensor. Each takes the arguments of its op."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from togsim_rules.common import aten, widened

type Tensors = Sequence[Tensor]


def _gradient(
    grad: Tensor, maximize: bool, grad_scale: Tensor | None = None, found_inf: Tensor | None = None
) -> tuple[Tensor, Callable[[Tensor, Tensor], object]]:
    """The gradient to follow, and a function that updates a tensor unless a gradient scaler found an overflow."""

    def update(tensor: Tensor, value: Tensor) -> Tensor:
        return tensor.copy_(value if found_inf is None else torch.where(found_inf == 1, tensor, value))

    value = widened(grad)
    if grad_scale is not None:
        update(grad, value := value / grad_scale)
    return -value if maximize else value, update


def _adam(
    decoupled: bool,
    *lists: Tensors,
    lr: Any,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    **options: Any,
) -> None:
    parameters, grads, means, squares, peaks, steps = lists
    for number, parameter in enumerate(parameters):
        (grad, update), value = _gradient(grads[number], **options), widened(parameter)
        if weight_decay and decoupled:
            value = value * (1 - lr * weight_decay)
        elif weight_decay:
            grad = grad + value * weight_decay
        mean = torch.lerp(widened(means[number]), grad, 1 - beta1)
        square = widened(squares[number]) * beta2 + grad * grad * (1 - beta2)
        update(means[number], mean)
        update(squares[number], square)
        if amsgrad:
            update(peaks[number], square := torch.maximum(widened(peaks[number]), square))
        first, second = ((1 - beta ** steps[number].double()).to(value.dtype) for beta in (beta1, beta2))
        update(parameter, value - lr / first * mean / (square.sqrt() / second.sqrt() + eps))


def _sgd(
    parameters: Tensors,
    grads: Tensors,
    velocities: Tensors,
    *,
    weight_decay: float,
    momentum: float,
    lr: Any,
    dampening: float,
    nesterov: bool,
    is_first_step: bool,
    **options: Any,
) -> None:
    for number, parameter in enumerate(parameters):
        (grad, update), value = _gradient(grads[number], **options), widened(parameter)
        grad = grad + value * weight_decay if weight_decay else grad
        if momentum:
            velocity = grad if is_first_step else widened(velocities[number]) * momentum + grad * (1 - dampening)
            update(velocities[number], velocity)
            grad = grad + velocity * momentum if nesterov else velocity
        update(parameter, value - lr * grad)


def _adagrad(*lists: Tensors, lr: Any, lr_decay: float, weight_decay: float, eps: float, **options: Any) -> None:
    for parameter, gradient, total, step in zip(*lists, strict=True):
        (grad, update), value = _gradient(gradient, **options), widened(parameter)
        grad = grad + value * weight_decay if weight_decay else grad
        update(total, squares := widened(total) + grad * grad)
        update(parameter, value - lr / (1 + (step - 1) * lr_decay) * grad / (squares.sqrt() + eps))


FUSED_STEPS: Mapping[Any, Callable[..., None]] = {
    aten._fused_adam_: partial(_adam, False),
    aten._fused_adamw_: partial(_adam, True),
    aten._fused_sgd_: _sgd,
    aten._fused_adagrad_: _adagrad,
}
