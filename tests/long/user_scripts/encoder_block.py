"""An encoder block, compiled with gradients on, and then eagerly for inference."""

import torch
from checking import check, device

block = torch.nn.TransformerEncoderLayer(32, 4, 64, batch_first=True).eval()
x = torch.randn(1, 16, 32).to(device=device)
block.to(device=device)
compiled = torch.compile(dynamic=False)(block)(x)
with torch.no_grad():
    eager = block(x)
expected = block.cpu()(x.cpu())
check("compiled", compiled, expected)
check("eager", eager, expected)
