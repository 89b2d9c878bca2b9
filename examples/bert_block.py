"""One encoder block of BERT-base on 512 tokens, with attention written out and seeded random weights."""

import math

import torch
from torch import Tensor, nn


class EncoderBlock(nn.Module):
    def __init__(self, width: int = 768, heads: int = 12, hidden: int = 3072) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.project = nn.Linear(width, width)
        self.attention_norm = nn.LayerNorm(width, eps=1e-12)
        self.expand = nn.Linear(width, hidden)
        self.contract = nn.Linear(hidden, width)
        self.output_norm = nn.LayerNorm(width, eps=1e-12)

    def split_heads(self, x: Tensor) -> Tensor:
        batch, tokens, _ = x.shape
        return x.view(batch, tokens, self.heads, -1).transpose(1, 2)

    def forward(self, x: Tensor) -> Tensor:
        query = self.split_heads(self.query(x))
        key = self.split_heads(self.key(x))
        value = self.split_heads(self.value(x))
        scores = query @ key.transpose(2, 3) / math.sqrt(query.shape[-1])
        weights = scores.softmax(-1)
        context = (weights @ value).transpose(1, 2).flatten(2)
        x = self.attention_norm(x + self.project(context))
        hidden = nn.functional.gelu(self.expand(x))
        x = self.output_norm(x + self.contract(hidden))
        return x


torch.manual_seed(0)
model = EncoderBlock().eval()
inputs = (torch.randn(1, 512, 768),)
