"""What the tests of the tile language share."""

from typing import Any

import pytest
import torch

import togsim
from togsim import TileCall

on_both_targets = pytest.mark.parametrize("target", ["tpuv3", "small8"])

# Each op rounds once, so an element is held to a few units in its last place; a sum, to that share of the largest.
_TOLERANCES = {torch.float64: 1e-12, torch.float32: 1e-5, torch.float16: 2e-3, torch.bfloat16: 1.6e-2}


def normal(*shape: int, dtype: torch.dtype = torch.float32, seed: int = 0) -> torch.Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(hash((*shape, seed)) % 2**32)).to(dtype)


def bits(*shape: int, dtype: torch.dtype, seed: int = 0) -> torch.Tensor:
    """Integers from the type's whole range."""
    generator = torch.Generator().manual_seed(hash((*shape, seed)) % 2**32)
    return torch.randint(256, (*shape, dtype.itemsize), dtype=torch.uint8, generator=generator).view(dtype)[..., 0]


def assert_same(got: torch.Tensor, want: torch.Tensor, what: str = "", sums: bool = True) -> None:
    share = _TOLERANCES.get(want.dtype, 0)
    if not share:
        assert (got.dtype, got.tolist()) == (want.dtype, want.tolist()), what
        return
    scale = float(want.double().nan_to_num(0, 0, 0).abs().max()) if sums and want.numel() else 1e-2
    torch.testing.assert_close(got, want, rtol=share, atol=share * scale, equal_nan=True, msg=lambda m: f"{what}: {m}")


def run(kernel: Any, *arguments: Any, target: Any = "small8", **constants: Any) -> togsim.Report:
    """Runs it on Spike, whose scratchpad starts as poison. Every tensor must end as the interpreter leaves it."""
    copies = [each.clone() if isinstance(each, torch.Tensor) else each for each in arguments]
    with togsim.Simulator(target) as sim:
        sim.call(kernel, *arguments, **constants)
    meant = TileCall.of(kernel, copies, constants)
    meant.interpret()
    given = [each for each in arguments if isinstance(each, torch.Tensor)]
    for parameter, got, want in zip(meant.graph.parameters, given, meant.tensors, strict=True):
        assert_same(got, want, parameter.name)
    (timed,) = sim.report.kernels
    assert timed.utilisation(sim.report.target).array <= 1
    return sim.report
