"""Attention as a serving system does it: the new keys and values go to the cache, and the queries attend over that."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from togsim_frontend import ATTENTION
from togsim_llm.groups import join, split
from togsim_llm.kv_cache import ContiguousCache, KVCache


class Scoring(NamedTuple):
    """Scores are scaled, and then kept within a soft `cap`. A head's entry in `sinks` is a score with no value."""

    scale: float
    cap: float | None
    sinks: Tensor | None


def cached_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: object,
    scaling: float | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    """An attention function for transformers. Its tensors are 1 x heads x tokens x features."""
    cache, scoring = module.kv_cache, Scoring(scaling or query.shape[-1] ** -0.5, softcap, s_aux)
    queries, keys, values = (split(x.transpose(1, 2), cache.groups) for x in (query, key, value))
    results = []
    for group, q, k, v in zip(cache.groups, queries, keys, values, strict=True):
        q, k, v = q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2)
        if module.is_latent:
            result = module.attend_to_latents(group, q, k, v, scoring)
        else:
            if module.writes_cache:
                group.write((k, v))
            result = attend(cache, group, q, (k, v) if group.is_fresh else group.widened(q.dtype), scoring)
        results.append(result.transpose(1, 2))
    return join(results, query.shape[2]).contiguous(), None


def attend(cache: KVCache, group: ContiguousCache, query: Tensor, seen: Sequence[Tensor], scoring: Scoring) -> Tensor:
    """The queries are those of the last of the keys and values that are `seen`."""
    keys, values = seen
    tokens, context = query.shape[2], keys.shape[2]
    if tokens == 1:
        visible = None if group.unused is None else torch.arange(context) >= group.unused[:, None, None, None]
        return (_written_out if scoring.cap else _flash)(query, keys, values, visible, scoring)
    history, chunk, pieces = context - tokens, cache.chunk or context, []
    for start in range(0, context, chunk):
        end = min(start + chunk, context)
        own = query[:, :, max(0, start - history) : end - history]
        pieces.append(_causal(own, keys[:, :, start:end], values[:, :, start:end], cache.window, scoring))
    return torch.cat(pieces, 2) if len(pieces) > 1 else pieces[0]


def _causal(query: Tensor, keys: Tensor, values: Tensor, window: int | None, scoring: Scoring) -> Tensor:
    tokens, context = query.shape[2], keys.shape[2]
    slides = window is not None and window < context
    if tokens == context and not slides and not scoring.cap:
        return _flash(query, keys, values, None, scoring, is_causal=True)
    ages = torch.arange(context - tokens, context)[:, None] - torch.arange(context)
    visible = (ages >= 0) & (ages < window) if window and slides else ages >= 0
    return (_written_out if scoring.cap else _flash)(query, keys, values, visible[None, None], scoring)


def _flash(
    query: Tensor, keys: Tensor, values: Tensor, visible: Tensor | None, scoring: Scoring, is_causal: bool = False
) -> Tensor:
    if scoring.sinks is None:
        return nn.functional.scaled_dot_product_attention(
            query, keys, values, visible, is_causal=is_causal, scale=scoring.scale, enable_gqa=True
        )
    result, log_sum = ATTENTION(query, keys, values, visible, is_causal, scoring.scale)
    # A sink adds one term to the softmax's sum.
    weighted: Tensor = result * torch.sigmoid(log_sum - scoring.sinks[:, None])[..., None]
    return weighted.to(query.dtype)


def _written_out(query: Tensor, keys: Tensor, values: Tensor, visible: Tensor | None, scoring: Scoring) -> Tensor:
    """Two matmuls and a softmax. The query heads that share a key head are more rows of one matmul."""
    keys, values = keys.transpose(0, 1), values.transpose(0, 1)
    batch, heads, tokens, _ = query.shape
    shared, _, context, _ = keys.shape
    rows = query.reshape(batch, shared, -1, query.shape[-1]).transpose(0, 1)
    scores = (rows @ keys.mT).view(shared, batch, -1, tokens, context) * scoring.scale
    if scoring.cap:
        scores = torch.tanh(scores / scoring.cap) * scoring.cap
    if visible is not None:
        scores = scores.masked_fill(~visible, -math.inf)
    if scoring.sinks is not None:
        scores = torch.cat([scores, scoring.sinks.view(shared, 1, -1, 1, 1).expand(*scores.shape[:-1], 1)], -1)
    weights = scores.softmax(-1)[..., :context].reshape(shared, batch, -1, context)
    return (weights @ values).transpose(0, 1).reshape(batch, heads, tokens, -1)
