"""What the tests of values share."""

from collections.abc import Callable
from typing import Any

import torch

import togsim

# 8 lanes, and 16 KiB beside the stack: a few thousand elements already take several tiles.
TIGHT = togsim.load_target("small8", {"vpu_spad_size_kb_per_lane": 4})

# Shares of an output's largest magnitude.
_TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}


def _seeded(*shape: int) -> torch.Generator:
    return torch.Generator().manual_seed(hash(shape) % 2**32)


def normal(*shape: int, dtype: torch.dtype = torch.float32, seed: int = 0) -> torch.Tensor:
    return torch.randn(shape, generator=_seeded(*shape, seed)).to(dtype)


def whole(low: int, high: int, *shape: int, dtype: torch.dtype = torch.int64, seed: int = 0) -> torch.Tensor:
    """Whole numbers, whose sums are exact in any order."""
    return torch.randint(low, high, shape, generator=_seeded(*shape, seed)).to(dtype)


def check(
    function: Callable[..., Any], *inputs: torch.Tensor, target: togsim.Target | str = TIGHT, exact: bool = False
) -> togsim.Report:
    """Asserts that the NPU alone computes what eager PyTorch does, and no faster than its units could."""
    expected = function(*(tensor.clone() for tensor in inputs))
    result = togsim.run(function, *inputs, target=target)
    pairs = zip(result.outputs, expected, strict=True) if isinstance(expected, tuple) else [(result.outputs, expected)]
    for got, want in pairs:
        share = 0 if exact else _TOLERANCES.get(want.dtype, 0)
        scale = float(want.nan_to_num(0, 0, 0).abs().max()) if share else 0
        torch.testing.assert_close(got, want, rtol=0, atol=share * scale, equal_nan=True)
    assert result.report.kernels and not result.report.host_ops
    assert_within_bounds(result.report)
    return result.report


def assert_within_bounds(report: togsim.Report) -> None:
    for kernel in report.kernels:
        cycles, traffic = kernel.timing.cycles, kernel.timing.read_bytes + kernel.timing.write_bytes
        assert kernel.utilisation(report.target).array <= 1, kernel
        assert traffic <= cycles * report.target.dram_bytes_per_cycle, kernel
    assert report.total.dram_bytes > 0


def without(*switches: str, target: togsim.Target | str = TIGHT) -> togsim.Target:
    chosen = [name for name in togsim.load_target(target).codegen_compiler_optimization if name not in switches]
    return togsim.load_target(target, {"codegen_compiler_optimization": chosen})


def tensors_in(space: str, report: togsim.Report) -> set[str]:
    return {tensor.name for kernel in report.kernels for tensor in kernel.tensors if tensor.space == space}
