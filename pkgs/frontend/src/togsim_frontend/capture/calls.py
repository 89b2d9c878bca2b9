"""Calls for which PyTorch chooses an implementation for the CPU before any rule sees them."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend

from togsim_device import any_fused_attention
from togsim_frontend.capture.flex_attention import flex_attention
from togsim_rules.attention import attention_backward, attention_scores
from togsim_rules.common import aten, widened
from togsim_rules.sampling import MODES, PADDINGS, grid_sampler


@torch.library.custom_op("togsim::attention", mutates_args=())
def _attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, is_causal: bool, scale: float
) -> tuple[Tensor, Tensor]:
    """The attention template as an op. Unlike PyTorch's for the CPU, it takes any strides and values of any width."""
    scores = attention_scores(query, key, mask, is_causal, scale)
    values = widened(value).repeat_interleave(query.shape[1] // value.shape[1], 1)
    return (aten._safe_softmax(scores, -1) @ values).to(query.dtype), scores.logsumexp(-1)


@_attention.register_fake
def _attention_results(query: Tensor, key: Tensor, value: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    return query.new_empty(*query.shape[:3], value.shape[3]), query.new_empty(query.shape[:3], dtype=torch.float32)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    *tensors, ctx.is_causal, ctx.scale = inputs
    ctx.save_for_backward(*tensors, *output)


def _gradients(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    query, key, value, mask, *results = ctx.saved_tensors
    operands = (grad, query, key, value, *results, 0.0, ctx.is_causal)
    return *attention_backward(*operands, attn_mask=mask, scale=ctx.scale), None, None, None


_attention.register_autograd(_gradients, setup_context=_remember)
ATTENTION = torch.ops.togsim.attention


def _cpu_choice(*arguments: Any, **options: Any) -> SDPBackend:
    """Asked in the usual way, fake tensors would answer for the meta device."""
    cpu = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
    return SDPBackend(aten._fused_sdp_choice.default.redispatch(cpu, *arguments, **options))


@any_fused_attention()
def _scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Takes to the template what PyTorch would write out as products and a softmax for the sake of its shapes."""
    arguments = (query, key, value, attn_mask, dropout_p, is_causal)
    # PyTorch's own op leaves this to run time, so under dynamic shapes the two lengths would seem independent.
    torch._check(key.shape[-2] == value.shape[-2], lambda: "attention needs as many values as keys")  # type: ignore[no-untyped-call]
    rank = max(query.ndim, key.ndim, value.ndim)
    q, k, v = (x[(None,) * (max(4, rank) - x.ndim)] for x in (query, key, value))
    if (
        dropout_p
        or q.dtype is torch.float64
        or 0 in (q.numel(), k.numel(), v.numel())
        or k.shape[-3] != v.shape[-3]
        or (attn_mask is not None and attn_mask.requires_grad and torch.is_grad_enabled())
        # The user may have ruled flash attention out with `sdpa_kernel`.
        or not torch._C._get_flash_sdp_enabled()
        or _cpu_choice(*arguments, scale=scale, enable_gqa=enable_gqa) != SDPBackend.MATH
    ):
        return functional.scaled_dot_product_attention(*arguments, scale=scale, enable_gqa=enable_gqa)
    if torch.is_autocast_enabled("cpu"):
        q, k, v = (x.to(torch.get_autocast_dtype("cpu")) for x in (q, k, v))
    batch = torch.broadcast_shapes(q.shape[:-3], k.shape[:-3], v.shape[:-3])  # type: ignore[no-untyped-call]
    rows = (max(q.shape[-3], k.shape[-3]), q.shape[-2])

    def batched(x: Tensor, *sizes: int) -> Tensor:
        return x.expand(*batch, *sizes).flatten(0, -4)

    out, _ = _attention(
        batched(q, *rows, q.shape[-1]),
        *(batched(x, *x.shape[-3:]) for x in (k, v)),
        None if attn_mask is None else batched(attn_mask, *(1, 1, 1, *attn_mask.shape)[-3:]),
        is_causal,
        1 / math.sqrt(q.shape[-1]) if scale is None else scale,
    )
    result: Tensor = out.view((*batch, *rows, v.shape[-1])[-rank:])
    return result


def _lstm(*arguments: Any, **options: Any) -> Any:
    """With oneDNN, a whole layer would be one op."""
    enabled = torch._C._get_mkldnn_enabled()
    torch._C._set_mkldnn_enabled(False)
    try:
        return torch.lstm(*arguments, **options)
    finally:
        torch._C._set_mkldnn_enabled(enabled)


def _grid_sample(
    input: Tensor, grid: Tensor, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool | None = None
) -> Tensor:
    """As one op, its gradient would be library code."""
    return grid_sampler(input, grid, MODES.index(mode), PADDINGS.index(padding_mode), bool(align_corners))


def _scan(combine: Callable[..., Any], carried: Sequence[Tensor], xs: Sequence[Tensor], others: Sequence[Any]) -> Any:
    """The steps written out, which the graph passes then roll into a repeat."""
    steps, interpreter = [], torch.fx.Interpreter(combine)  # type: ignore[arg-type]
    for position in range(len(xs[0])):
        results = interpreter.run(*carried, *(x[position] for x in xs), *others)
        carried = results[: len(carried)]
        steps.append(results[len(carried) :])
    return *carried, *(torch.stack(ys) for ys in zip(*steps, strict=True))


_REPLACEMENTS: Mapping[Any, Callable[..., Any]] = {
    torch.ops.higher_order.scan: _scan,
    torch.ops.higher_order.flex_attention: flex_attention,
    functional.scaled_dot_product_attention: _scaled_dot_product_attention,
    functional.grid_sample: _grid_sample,
    torch.lstm: _lstm,
    # An exported program calls the ops themselves.
    aten.scaled_dot_product_attention.default: _scaled_dot_product_attention,
    aten.grid_sampler.default: grid_sampler,
    aten.lstm.input: _lstm,
}


def replace_calls(module: torch.fx.GraphModule) -> None:
    """Takes a graph as Dynamo gives it."""
    for part in module.modules():
        if isinstance(part, torch.fx.GraphModule):
            for node in part.graph.nodes:
                node.target = _REPLACEMENTS.get(node.target, node.target)
            part.recompile()
