"""Single ops, each compiled for the device at its shapes."""

import torch
from checking import check, device
from torch.nn import functional

CASES = {
    "add": (torch.add, [[(n, 33), (n, 33)] for n in range(1, 11)]),
    "addmm": (torch.addmm, [[(31,), (17, 40), (40, 31)], [(64,), (64, 64), (64, 64)]]),
    "bmm": (torch.bmm, [[(2, 9, 20), (2, 20, 7)]]),
    "softmax": (lambda x: x.softmax(0), [[(20, 30)]]),
    "layer_norm": (lambda x: functional.layer_norm(x, [30]), [[(20, 30)]]),
    "conv2d": (lambda x, w, b: functional.conv2d(x, w, b, 2, 1), [[(1, 4, 9, 9), (6, 4, 3, 3), (6,)]]),
    "max_pool": (lambda x: functional.max_pool2d(x, 3, 2, 1), [[(1, 4, 9, 9)]]),
    "transpose": (lambda x, y: x.transpose(0, 1).contiguous() + y, [[(5, 7), (7, 5)]]),
    "attention": (functional.scaled_dot_product_attention, [[(1, 2, 12, 8)] * 3]),
}

for name, (function, cases) in CASES.items():
    compiled = torch.compile(dynamic=False)(function)
    for shapes in cases:
        inputs = [torch.randn(shape).to(device=device) for shape in shapes]
        check(name, compiled(*inputs), function(*(x.cpu() for x in inputs)))
