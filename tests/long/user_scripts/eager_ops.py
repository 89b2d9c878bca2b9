"""Ops that nothing compiles."""

import torch
from checking import check, device

torch.npu.register_eager_to_compile(["aten::mul.Tensor", "aten::add.Tensor"])


def filled(x, y):
    x = x.clone()
    x[x > 0] = y.flatten()[: int((x > 0).sum())]
    x[x < -1] = 0
    x[:, 1] += y[:, 0]
    return x


def written_out(x, y):
    return torch.mm(x, y.T, out=x.new_empty(0))


CASES = {
    "arithmetic": lambda x, y: x * y + x,
    "cat": lambda x, y: torch.cat([x, y.flip(0)], 1),
    "topk": lambda x, y: x.topk(2).values,
    "cumsum": lambda x, y: x.cumsum(1).half().float(),
    "nonzero": lambda x, y: (x > y).nonzero(),
    "masked_select": lambda x, y: x.masked_select(y[0] > 0),
    "unique": lambda x, y: torch.cat([each.flatten() for each in x.long().unique(True, True, True)]),
    "bincount": lambda x, y: x.abs().long().flatten().bincount(minlength=2),
    "repeat_interleave": lambda x, y: x.repeat_interleave(y[:, 0].abs().long() + 1, dim=0),
    "index_put": filled,
    "out": written_out,
}

torch.manual_seed(0)
x, y = torch.randn(5, 6), torch.randn(5, 6)
for name, function in CASES.items():
    check(name, function(x.to(device), y.to(device)), function(x, y), 2e-3)
