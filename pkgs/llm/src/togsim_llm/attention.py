"""Attention as a serving system does it: keys and values are written in place into a cache that outlives the step."""

import math
from typing import Any

import torch
from torch import Tensor, nn


class ContiguousCache(nn.Module):
    """One layer's keys and values, batch x heads x context x features. A step's own come last."""

    keys: Tensor
    values: Tensor

    def __init__(self, keys: Tensor, values: Tensor) -> None:
        super().__init__()
        self.register_buffer("keys", keys)
        self.register_buffer("values", values)

    def write(self, keys: Tensor, values: Tensor) -> None:
        self.keys[:, :, -keys.shape[2] :] = keys
        self.values[:, :, -keys.shape[2] :] = values

    def attend(self, query: Tensor, window: int | None, scale: float, **extras: Any) -> Tensor:
        seen = slice(-window if window else None, None)
        return _attend(query, self.keys[:, :, seen], self.values[:, :, seen], False, None, scale, **extras)


class PagedCache(ContiguousCache):
    """Pools of heads x tokens x features, in which a page is a run of tokens.

    `slots` has the place in the pools of each token of each sequence.
    """

    slots: Tensor

    def __init__(self, keys: Tensor, values: Tensor, slots: Tensor) -> None:
        super().__init__(keys, values)
        self.register_buffer("slots", slots)

    def write(self, keys: Tensor, values: Tensor) -> None:
        slots = self.slots[:, -keys.shape[2] :]
        self.keys[:, slots] = keys.transpose(0, 1)
        self.values[:, slots] = values.transpose(0, 1)

    def attend(self, query: Tensor, window: int | None, scale: float, **extras: Any) -> Tensor:
        """A product can gather its factor straight into the scratchpad, where flash attention would need a copy."""
        slots = self.slots[:, -window if window else None :]
        return _written_out(query, self.keys[:, slots], self.values[:, slots], None, scale, **extras)


def cached_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: object,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    """An attention function for transformers. Several tokens are a whole prompt, and one follows its cached context."""
    scale, tokens = scaling or query.shape[-1] ** -0.5, query.shape[2]
    sliding_window = sliding_window or module.kv_window
    module.kv_cache.write(key, value)
    if tokens == 1:
        result = module.kv_cache.attend(query, sliding_window, scale, cap=softcap, sinks=s_aux)
    else:
        window = sliding_window if sliding_window and sliding_window < tokens else None
        result = _attend(query, key, value, True, window, scale, cap=softcap, sinks=s_aux)
    return result.transpose(1, 2).contiguous(), None


def _attend(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    causal: bool,
    window: int | None,
    scale: float,
    cap: float | None,
    sinks: Tensor | None,
) -> Tensor:
    plain, visible = cap is None and sinks is None, None
    if causal and (window or not plain):
        places = torch.arange(query.shape[2], device=query.device)
        ages = places[:, None] - places
        visible = (ages >= 0) & (ages < (window or len(places)))
    if not plain:
        return _written_out(query, keys.transpose(0, 1), values.transpose(0, 1), visible, scale, cap, sinks)
    is_causal = causal and visible is None
    return nn.functional.scaled_dot_product_attention(
        query, keys, values, visible, is_causal=is_causal, scale=scale, enable_gqa=True
    )


def _written_out(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    visible: Tensor | None,
    scale: float,
    cap: float | None,
    sinks: Tensor | None,
) -> Tensor:
    """Two products and a softmax. Keys and values have their heads first, and then the batch.

    The query heads that share a key head are more rows of one product.
    """
    batch, heads, tokens, _ = query.shape
    shared, _, context, _ = keys.shape
    rows = query.reshape(batch, shared, -1, query.shape[-1]).transpose(0, 1)
    scores = (rows @ keys.mT).view(shared, batch, -1, tokens, context) * scale
    if cap is not None:
        scores = torch.tanh(scores / cap) * cap
    if visible is not None:
        scores = scores.masked_fill(~visible, -math.inf)
    if sinks is not None:
        scores = torch.cat([scores, sinks.view(shared, 1, -1, 1, 1).expand(*scores.shape[:-1], 1)], -1)
    weights = scores.softmax(-1)[..., :context].reshape(shared, batch, -1, context)
    return (weights @ values).transpose(0, 1).reshape(batch, heads, tokens, -1)
