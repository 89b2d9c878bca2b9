"""Multi-head latent attention, whose cache has one compressed vector a token for all heads' keys and values."""

from typing import Any

import torch
from torch import Tensor

from togsim_llm.attention import Scoring, attend
from togsim_llm.kv_cache import ContiguousCache


class LatentAttention:
    """Methods for an attention module of DeepSeek's kind."""

    def expand_kv(self, latents: Tensor, rotary_keys: Tensor) -> tuple[Tensor, Tensor]:
        """The attention function gets them as they are, in place of keys and values."""
        return latents, rotary_keys

    def attend_to_latents(
        self: Any, group: ContiguousCache, query: Tensor, latents: Tensor, rotary_keys: Tensor, scoring: Scoring
    ) -> Tensor:
        """A prefill expands the latents. A decode step moves that projection to the queries and the results instead."""
        rank, heads = latents.shape[-1], query.shape[1]
        plain = query.shape[-1] - rotary_keys.shape[-1]
        cached = torch.cat([latents, rotary_keys], -1)
        group.write((cached,))
        if not group.is_fresh:
            (cached,) = group.widened(query.dtype)
            latents, rotary_keys = cached[..., :rank], cached[..., rank:]
        if group.tokens > 1:
            expanded = self.kv_b_proj(latents[:, 0]).unflatten(-1, (heads, -1)).transpose(1, 2)
            keys = torch.cat([expanded[..., :plain], rotary_keys.expand(-1, heads, -1, -1)], -1)
            return attend(self.kv_cache, group, query, (keys, expanded[..., plain:]), scoring)
        weights, by_head = self.kv_b_proj.weight.view(heads, -1, rank), query[:, :, 0].transpose(0, 1)
        absorbed = torch.cat([by_head[..., :plain] @ weights[:, :plain], by_head[..., plain:]], -1)
        mixed = attend(self.kv_cache, group, absorbed.transpose(0, 1)[:, :, None], (cached, latents), scoring)
        result: Tensor = mixed[:, :, 0].transpose(0, 1) @ weights[:, plain:].mT
        return result.transpose(0, 1)[:, :, None]
