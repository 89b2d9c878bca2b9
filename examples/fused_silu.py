"""What would a SiLU instruction buy? This file is both the plug-in and the experiment."""

from typing import Any

import numpy as np
import torch

import togsim
import togsim_tile as tl


@togsim.instruction(
    funct7=0x01,
    latency_cycles=12,
    cycles_per_register=1,
    replaces=[lambda x: x / (1 + tl.exp(-x)), lambda x: x * (1 / (1 + tl.exp(-x)))],
)
def silu(x: Any) -> Any:
    return x / (1 + np.exp(-x))


def model(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.silu(x @ w).sum(0)


inputs = (torch.randn(2048, 128), torch.randn(128, 1024))

if __name__ == "__main__":
    for label, plugins in (("before", []), ("after", [__file__])):
        result = togsim.run(model, *inputs, target=togsim.load_target("tpuv3", {"plugins": plugins}))
        torch.testing.assert_close(result.outputs, model(*inputs), rtol=1e-4, atol=0)
        print(f"{label}: {result.report.cycles:,} cycles")
