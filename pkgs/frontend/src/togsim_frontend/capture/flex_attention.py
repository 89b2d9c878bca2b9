"""`flex_attention` as the attention op or, if it changes the scores, written out for the graph passes to fuse."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._dynamo._trace_wrapped_higher_order_op import TransformGetItemToIndex
from torch.nn.attention.flex_attention import _vmap_for_bhqkv

from togsim_rules.common import widened


def flex_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    score_mod: torch.fx.GraphModule,
    block_mask: Sequence[Any],
    scale: float,
    kernel_options: object,
    score_buffers: Sequence[Any] = (),
    mask_buffers: Sequence[Any] = (),
) -> tuple[Tensor, Tensor, Tensor]:
    """Gives the result, and each query's log of its sum and its largest score, in base 2.

    As in eager PyTorch, the block mask's function says what is hidden, and its tables of blocks are not read.
    """
    if torch.is_autocast_enabled("cpu"):
        query, key, value = (x.to(torch.get_autocast_dtype("cpu")) for x in (query, key, value))
    key, value = (x.expand(query.shape[0], -1, -1, -1) for x in (key, value))
    keys, values = (x.repeat_interleave(query.shape[1] // x.shape[1], 1) for x in (key, value))
    scores = widened(query @ keys.mT) * scale
    positions = [torch.arange(size, device=query.device) for size in scores.shape]
    modified = _vmap_for_bhqkv(score_mod, prefix=(0,), suffix=(None,) * len(score_buffers))
    visible = _vmap_for_bhqkv(block_mask[-1], prefix=(), suffix=(None,) * len(mask_buffers))
    with TransformGetItemToIndex():
        seen = visible(*positions, *mask_buffers)
        scores = torch.where(seen, modified(scores, *positions, *score_buffers).to(scores.dtype), -math.inf)
    top = scores.amax(-1, keepdim=True)
    if _is_identity(score_mod) and query.dtype is not torch.float64:
        result, _ = torch.ops.togsim.attention(query, key, value, seen, False, scale)
    else:
        weights = (scores - top).exp()
        result = torch.where(top == -math.inf, 0, weights / weights.sum(-1, keepdim=True)).to(query.dtype) @ values
    return result, scores.logsumexp(-1) / math.log(2), top.squeeze(-1) / math.log(2)


def _is_identity(score_mod: torch.fx.GraphModule) -> bool:
    score, *_, output = score_mod.graph.nodes
    return bool(output.args[0] is score)
