"""Ops that the device composes of others, as the CPU would compute them. PyTorch would do otherwise, or nothing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from togsim_device.memory import CPU_KERNEL

aten = torch.ops.aten


@contextmanager
def any_fused_attention() -> Iterator[None]:
    """An `sdpa_kernel` without `MATH` asks for some fused kernel. The device has one, and a fallback for any shape."""
    backends = [SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]
    with nullcontext() if torch._C._get_math_sdp_enabled() else sdpa_kernel(backends):
        yield


@any_fused_attention()
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    **options: Any,
) -> Any:
    arguments = (query, key, value, mask, dropout_p, is_causal)
    if SDPBackend(aten._fused_sdp_choice.default.redispatch(CPU_KERNEL, *arguments, **options)) == SDPBackend.MATH:
        return aten.scaled_dot_product_attention.default.decompose(*arguments, **options)
    if mask is not None and mask.dtype is torch.bool:
        mask = torch.where(mask, 0.0, -torch.inf).to(query.dtype)
    flash = aten._scaled_dot_product_flash_attention_for_cpu
    return flash(query, key, value, dropout_p, is_causal, attn_mask=mask, scale=options.get("scale"))[0]


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _lstm_cell(
    inputs: Tensor, hidden: Tensor, cell: Tensor, input_bias: Tensor | None = None, hidden_bias: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    gates = _biased(inputs, input_bias) + _biased(hidden, hidden_bias)
    entry, forget, candidate, output = gates.chunk(4, 1)
    cell = forget.sigmoid() * cell + entry.sigmoid() * candidate.tanh()
    return output.sigmoid() * cell.tanh(), cell, gates


def _gru_cell(
    inputs: Tensor, hidden: Tensor, state: Tensor, input_bias: Tensor | None = None, hidden_bias: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    x, h = _biased(inputs, input_bias).chunk(3, 1), _biased(hidden, hidden_bias).chunk(3, 1)
    candidate = (x[2] + (x[0] + h[0]).sigmoid() * h[2]).tanh()
    return (state - candidate) * (x[1] + h[1]).sigmoid() + candidate, inputs


def _unscale(gradients: Sequence[Tensor], found_inf: Tensor, inverse_scale: Tensor) -> None:
    for gradient in gradients:
        found_inf.masked_fill_(~gradient.isfinite().all(), 1)
        gradient.mul_(inverse_scale.view(()))


def _update_scale(
    scale: Tensor, successes: Tensor, found_inf: Tensor, growth: float, backoff: float, interval: int
) -> Tensor:
    overflowed, grown = found_inf.view(()) != 0, scale * growth
    is_due = successes + 1 == interval
    scale.copy_(torch.where(overflowed, scale * backoff, torch.where(is_due & grown.isfinite(), grown, scale)))
    successes.add_(1).masked_fill_(overflowed | is_due, 0)
    return scale


# The two ops of a GradScaler, which PyTorch has only as kernels.
LOSS_SCALING: Mapping[Any, Callable[..., Any]] = {
    aten._amp_foreach_non_finite_check_and_unscale_.default: _unscale,
    aten._amp_update_scale_.default: _update_scale,
}
# Each is written above autograd, which then differentiates its parts.
COMPOSITES: Mapping[Any, Callable[..., Any]] = {
    aten.scaled_dot_product_attention.default: _attention,
    aten._thnn_fused_lstm_cell.default: _lstm_cell,
    aten._thnn_fused_gru_cell.default: _gru_cell,
}
