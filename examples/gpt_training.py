"""One training step of a small GPT: bf16 autocast, two micro-batches of accumulated gradients, clipping and AdamW."""

import torch
from torch import Tensor, nn
from torch.nn import functional

VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS = 512, 64, 128, 4, 2
MICRO_BATCHES, BATCH = 2, 4


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.projection = nn.Linear(WIDTH, 3 * WIDTH, bias=False), nn.Linear(WIDTH, WIDTH, bias=False)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH, bias=False), nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.attention_norm(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.projection(attended.transpose(1, 2).flatten(2))
        result: Tensor = x + self.down(functional.gelu(self.up(self.mlp_norm(x))))
        return result


class GPT(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(VOCABULARY, WIDTH), nn.Parameter(torch.randn(CONTEXT, WIDTH))
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        """The mean loss."""
        logits = self.head(self.norm(self.blocks(self.tokens(tokens) + self.positions)))
        return functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


gpt = GPT()
optimizer = torch.optim.AdamW(gpt.parameters(), lr=3e-4, weight_decay=0.1)


def model(tokens: Tensor, targets: Tensor) -> Tensor:
    """The step, which gives its loss."""
    losses = []
    for micro_batch in zip(tokens, targets, strict=True):
        with torch.autocast("cpu", torch.bfloat16):
            loss = gpt(*micro_batch) / MICRO_BATCHES
        loss.backward()
        losses.append(loss.detach())
    nn.utils.clip_grad_norm_(gpt.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
    return torch.stack(losses).sum()


inputs = tuple(torch.randint(VOCABULARY, (MICRO_BATCHES, BATCH, CONTEXT)) for _ in range(2))
