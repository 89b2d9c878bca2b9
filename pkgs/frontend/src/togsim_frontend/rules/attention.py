"""Attention's gradients, written so that the graph passes can keep the scores in the scratchpad, a band at a time."""

import math
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decompositions

from togsim_frontend.rules.common import Rules, aten, widened


def attention_scores(query: Tensor, key: Tensor, mask: Tensor | None, is_causal: bool, scale: float) -> Tensor:
    """The query heads that share a key head are more rows of one product."""
    products = query.reshape(*key.shape[:2], -1, key.shape[3]) @ key.mT
    return _masked(widened(products.reshape(*query.shape[:3], key.shape[2])) * scale, mask, is_causal)


def _masked(scores: Tensor, mask: Tensor | None, is_causal: bool) -> Tensor:
    rows, columns = scores.shape[2:]
    if mask is not None:
        scores = scores.masked_fill(~mask, -math.inf) if mask.dtype is torch.bool else scores + mask
    return scores.masked_fill(torch.arange(columns) > torch.arange(rows)[:, None], -math.inf) if is_causal else scores


def attention_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    out: Tensor,
    logsumexp: Tensor,
    dropout_p: float,
    is_causal: bool,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """As flash attention does, it makes the scores twice: by queries for their gradient, and by keys for the others."""
    sharing = query.shape[1] // key.shape[1]
    scale = 1 / math.sqrt(query.shape[3]) if scale is None else scale
    keys, values = (x.repeat_interleave(sharing, 1) if sharing > 1 else x for x in (key, value))
    expected, top, log_sum = (widened(grad) * widened(out)).sum(-1, keepdim=True), logsumexp.unsqueeze(-1), None
    if attn_mask is not None and attn_mask.dtype is not torch.bool:
        # Beside a mask as large as the type allows, the log of the sum would be rounded away.
        scores = attention_scores(query, keys, attn_mask, is_causal, scale)
        top = scores.amax(-1, keepdim=True).clamp_min(torch.finfo(scores.dtype).min)
        log_sum = (scores - top).exp().sum(-1, keepdim=True).clamp_min(1).log()

    def weights(products: Tensor) -> Tensor:
        shifted = _masked(widened(products) * scale, attn_mask, is_causal) - top
        return (shifted if log_sum is None else shifted - log_sum).exp()

    def of_scores(weights: Tensor, of_weights: Tensor, expected: Tensor) -> Tensor:
        return (weights * (of_weights - expected) * scale).to(query.dtype)

    def by_key_head(x: Tensor) -> Tensor:
        return torch.unflatten(x, 1, (-1, sharing)).sum(2) if sharing > 1 else x

    of_query = of_scores(weights(query @ keys.mT), grad @ values.mT, expected) @ keys
    by_keys = weights((keys @ query.mT).mT).mT.contiguous().to(query.dtype)
    of_value = by_keys @ grad
    of_key = of_scores(widened(by_keys), values @ grad.mT, expected.mT) @ query
    return of_query, by_key_head(of_key), by_key_head(of_value)


def _attention(query: Tensor, key: Tensor, value: Tensor, *arguments: Any, **options: Any) -> Any:
    """Writes out what the template cannot take."""
    if query.dtype is not torch.float64 and 0 not in (query.numel(), key.numel(), value.numel()):
        return NotImplemented
    return decompositions.scaled_dot_product_flash_attention_for_cpu(query, key, value, *arguments, **options)


RULES: Rules = {
    aten._scaled_dot_product_flash_attention_for_cpu.default: _attention,
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default: attention_backward,
}
