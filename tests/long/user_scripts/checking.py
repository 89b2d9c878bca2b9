"""What the scripts share. They import it as a module beside them."""

import sys

import torch

device = torch.device("npu:0")


def check(name, got, want, tolerance=1e-4):
    if not (got.is_npu and torch.allclose(got.cpu(), want, rtol=tolerance, atol=tolerance)):
        sys.exit(f"{name} failed")
    print(name, "passed")
