"""Programs of attention and of decoder layers, whose parameters are a row's columns."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

type Case = tuple[Callable[..., Any], tuple[Tensor, ...]]

_EPSILON = 1e-6


def written_out(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    scores = queries @ keys.transpose(-1, -2) / queries.shape[-1] ** 0.5
    return torch.matmul(scores.softmax(-1), values)


def _causal(queries: Tensor, keys: Tensor, values: Tensor, window: int = 0) -> Tensor:
    """One fused op. The queries are the context's last positions, and each sees a `window` of keys, or all before."""
    count, context = queries.shape[-2], keys.shape[-2]
    reach = min(window or context, context)
    if reach == context and count in (1, context):
        return functional.scaled_dot_product_attention(queries, keys, values, is_causal=count > 1, enable_gqa=True)
    own = torch.arange(context - count, context, device=queries.device).unsqueeze(1)
    positions = torch.arange(context, device=queries.device)
    visible = (positions <= own) & (positions > own - reach)
    return functional.scaled_dot_product_attention(queries, keys, values, attn_mask=visible, enable_gqa=True)


def _heads(batch: int, heads: int, kv_heads: int, q_len: int, kv_len: int, head_dim: int) -> tuple[Tensor, ...]:
    shapes = (heads, q_len), (kv_heads, kv_len), (kv_heads, kv_len)
    return tuple(torch.empty(batch, *shape, head_dim) for shape in shapes)


def encoder_attention(batch: int, heads: int, kv_heads: int, q_len: int, kv_len: int, head_dim: int) -> Case:
    return written_out, _heads(batch, heads, kv_heads, q_len, kv_len, head_dim)


def decoder_attention(batch: int, heads: int, kv_heads: int, q_len: int, kv_len: int, head_dim: int) -> Case:
    return _causal, _heads(batch, heads, kv_heads, q_len, kv_len, head_dim)


class _Gated(nn.Module):
    def __init__(self, hidden: int, intermediate: int, activation: nn.Module) -> None:
        super().__init__()
        self.gate, self.up = (nn.Linear(hidden, intermediate, bias=False) for _ in range(2))
        self.down, self.activation = nn.Linear(intermediate, hidden, bias=False), activation

    def forward(self, x: Tensor) -> Any:
        return self.down(self.activation(self.gate(x)) * self.up(x))


class _Mixture(nn.Module):
    """Sorts the tokens' choices by expert, so that each projection is one grouped matmul."""

    def __init__(self, hidden: int, intermediate: int, experts: int, top_k: int) -> None:
        super().__init__()
        self.top_k, self.router = top_k, nn.Linear(hidden, experts, bias=False)
        self.gate_and_up = nn.Parameter(torch.empty(experts, 2 * intermediate, hidden))
        self.down = nn.Parameter(torch.empty(experts, hidden, intermediate))

    def forward(self, x: Tensor) -> Any:
        shares, choices = torch.topk(self.router(x).float().softmax(-1), self.top_k)
        experts, order = torch.sort(choices.flatten(), stable=True)
        numbers = torch.arange(self.down.shape[0], device=x.device).unsqueeze(1)
        ends = (experts <= numbers).sum(-1).int()
        both = functional.grouped_mm(x[order // self.top_k], self.gate_and_up.mT, offs=ends)
        gate, up = both.chunk(2, -1)
        results = functional.grouped_mm(functional.silu(gate) * up, self.down.mT, offs=ends)
        by_token = torch.unflatten(results[torch.argsort(order)], 0, shares.shape)
        return (by_token * (shares / shares.sum(-1, keepdim=True)).unsqueeze(-1)).sum(1).to(x.dtype)


class _SelfAttention(nn.Module):
    def __init__(self, hidden: int, heads: int, kv_heads: int, head_dim: int, qk_norm: bool, window: int) -> None:
        super().__init__()
        self.head_dim, self.window = head_dim, window
        self.projections = nn.ModuleList(
            nn.Linear(hidden, count * head_dim, bias=False) for count in (heads, kv_heads, kv_heads)
        )
        self.norms = nn.ModuleList(nn.RMSNorm(head_dim, _EPSILON) if qk_norm else nn.Identity() for _ in range(2))
        self.output = nn.Linear(heads * head_dim, hidden, bias=False)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, *cache: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        *turned, values = (
            each(x).unflatten(-1, (-1, self.head_dim)).transpose(0, 1).unsqueeze(0) for each in self.projections
        )
        queries, keys = (_rotary(norm(each), cos, sin) for norm, each in zip(self.norms, turned, strict=True))
        seen_keys, seen_values = cache or (keys, values)
        attended = _causal(queries, seen_keys, seen_values, self.window)
        return self.output(attended.squeeze(0).transpose(0, 1).flatten(1)), keys, values


def _rotary(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat((-second, first), -1) * sin


class _Decoder(nn.Module):
    """Gives its result, and the new keys and values. A step with a cache reads it, and does not write it."""

    def __init__(self, attention: nn.Module, feed_forward: nn.Module, hidden: int, norms_after: bool) -> None:
        super().__init__()
        self.attention, self.feed_forward = attention, feed_forward
        self.before = nn.ModuleList(nn.RMSNorm(hidden, _EPSILON) for _ in range(2))
        self.after = nn.ModuleList(nn.RMSNorm(hidden, _EPSILON) if norms_after else nn.Identity() for _ in range(2))

    def forward(self, x: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        attended, keys, values = self.attention(self.before[0](x), *rest)
        x = x + self.after[0](attended)
        return x + self.after[1](self.feed_forward(self.before[1](x))), keys, values


def decoder_layer(
    tokens: int,
    context: int,
    hidden: int,
    intermediate: int,
    heads: int,
    kv_heads: int,
    head_dim: int,
    norms: int = 2,
    qk_norm: int = 0,
    gelu: int = 0,
    window: int = 0,
    experts: int = 0,
    top_k: int = 0,
) -> Case:
    attention = _SelfAttention(hidden, heads, kv_heads, head_dim, bool(qk_norm), window)
    activation = nn.GELU("tanh") if gelu else nn.SiLU()
    feed_forward = (
        _Mixture(hidden, intermediate, experts, top_k) if experts else _Gated(hidden, intermediate, activation)
    )
    cache = [torch.empty(1, kv_heads, context, head_dim) for _ in range(2 * (tokens < context))]
    angles = (torch.empty(tokens, head_dim) for _ in range(2))
    return _Decoder(attention, feed_forward, hidden, norms == 4).eval(), (torch.empty(tokens, hidden), *angles, *cache)
