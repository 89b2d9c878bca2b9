"""Flash attention in the tile language. The scores never reach DRAM."""

import math

import torch

import togsim_tile as tl


@tl.kernel
def flash_attention(
    q: tl.Tensor, k: tl.Tensor, v: tl.Tensor, out: tl.Out, *, causal: bool = True, queries: int = 512, keys: int = 256
) -> None:
    """Each tensor is (heads, tokens, features).

    Queries lie along the lanes, so the softmax reduces over rows and never crosses lanes: hence the transposes.
    """
    for h, m in tl.tiles(q.shape[:2], (1, queries)):
        scaled = (q[h, m].T / math.sqrt(q.shape[2])).astype(k.dtype)
        top = tl.accumulator((h, 1, m), init=-math.inf)
        total = tl.accumulator((h, 1, m))
        acc = tl.accumulator((h, v.shape[2], m))
        for n in tl.tiles(k.shape[1], keys):
            scores = k[h, n] @ scaled
            if causal:
                scores = tl.where(tl.iota(n)[:, None] <= tl.iota(m), scores, -math.inf)
            new_top = tl.maximum(top, scores.max(1, keepdim=True))
            weights, fading = tl.exp(scores - new_top), tl.exp(top - new_top)
            top[...] = new_top
            total[...] = total * fading + weights.sum(1, keepdim=True)
            acc *= fading
            acc += v[h, n].T @ weights.astype(v.dtype)
        out[h, m] = (acc / total).T


model = flash_attention
inputs = (*torch.randn(3, 12, 512, 64), torch.empty(12, 512, 64))
