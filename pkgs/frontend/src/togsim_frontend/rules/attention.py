"""The gradients of attention. Unlike the forward template, they write the scores to DRAM."""

import math
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decompositions

from togsim_frontend.rules.common import Rules, aten, widened


def attention_scores(query: Tensor, key: Tensor, mask: Tensor | None, is_causal: bool, scale: float) -> Tensor:
    """The query heads that share a key head are more rows of one product."""
    rows, columns = query.shape[2], key.shape[2]
    products = query.reshape(*key.shape[:2], -1, key.shape[3]) @ key.mT
    scores = widened(products.reshape(*query.shape[:3], columns)) * scale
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
    batch, heads, rows, depth = query.shape
    shared = key.shape[1]
    scale = 1 / math.sqrt(depth) if scale is None else scale

    def by_key_head(x: Tensor) -> Tensor:
        """The query heads that share a key head become more rows of it."""
        return x.reshape(batch, shared, heads // shared * rows, x.shape[-1])

    weights = by_key_head(aten._safe_softmax(attention_scores(query, key, attn_mask, is_causal, scale), -1))
    expected = by_key_head((widened(grad) * widened(out)).sum(-1, keepdim=True))
    of_scores = (weights * (by_key_head(grad) @ value.mT - expected) * scale).to(query.dtype)
    of_value = weights.to(query.dtype).mT @ by_key_head(grad)
    return (of_scores @ key).reshape(query.shape), of_scores.mT @ by_key_head(query), of_value


def _attention(query: Tensor, key: Tensor, value: Tensor, *arguments: Any, **options: Any) -> Any:
    """Writes out what the template cannot take."""
    if query.dtype is not torch.float64 and 0 not in (query.numel(), key.numel(), value.numel()):
        return NotImplemented
    return decompositions.scaled_dot_product_flash_attention_for_cpu(query, key, value, *arguments, **options)


RULES: Rules = {
    aten._scaled_dot_product_flash_attention_for_cpu.default: _attention,
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default: attention_backward,
}
