"""Extents that fill no whole tile or vector. Scratchpad and DRAM are poisoned, so a tail that leaks shows."""

import math
from collections.abc import Callable

import pytest
import torch
import torch.nn.functional as F
from support import check, normal, whole


@pytest.mark.parametrize("target", ["small8", "tpuv3"])
def test_a_product_with_a_fused_store(target: str) -> None:
    inputs = whole(-4, 5, 19, 21).float(), whole(-4, 5, 21, 10).float(), whole(-4, 5, 10).float()
    report = check(lambda a, b, c: (a @ b + c).clamp(min=1), *inputs, target=target, exact=True)
    assert (len(report.kernels), report.macs) == (1, 19 * 21 * 10)


def test_a_product_of_several_tiles_along_every_axis() -> None:
    check(torch.mm, whole(-4, 5, 83, 101).float(), whole(-4, 5, 101, 75).float(), exact=True)


def test_a_convolution_with_ragged_channels_and_padding() -> None:
    inputs = normal(2, 5, 14, 19), normal(11, 5, 3, 5) / 8, normal(11)
    check(lambda x, w, b: F.conv2d(x, w, b, (2, 1), (1, 3)).tanh(), *inputs, target="small32")


def test_padding_never_wins_a_max_pool_nor_counts_in_an_average() -> None:
    def pools(x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return F.max_pool2d(x, 3, 2, 1, ceil_mode=True), F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)

    check(pools, normal(1, 3, 10, 13) - 20)


# No identity survives the arithmetic between the load and the reduction.
REDUCTIONS = {
    "sum": lambda x: (x.cos() * x.exp() + 2).sum(1),
    "prod": lambda x: (x / 512 + 1).prod(1),
    "max": lambda x: (-x.abs() - 1).amax(1),
    "min": lambda x: (x.abs() + 1).amin(1),
    "argmax": lambda x: (-(x.round() - 1).abs().clamp(min=1)).argmax(1),
    "mean and var": lambda x: torch.var_mean(x + 3, 1),
    "std": lambda x: (x.abs() + 3).std(0),
    "softmax": lambda x: (x - 30).softmax(1),
    "log_softmax": lambda x: (x - 30).log_softmax(0),
    "layer_norm": lambda x: F.layer_norm(x + 3, x.shape[1:]),
}


@pytest.mark.parametrize("shape", [(5, 43), (3, 4099)], ids=["resident", "streamed"])
@pytest.mark.parametrize("name", REDUCTIONS)
def test_a_reduction_ignores_the_tail(name: str, shape: tuple[int, int]) -> None:
    along_rows = name in ("std", "log_softmax")
    check(REDUCTIONS[name], normal(*(shape[::-1] if along_rows else shape)))


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: x.amax(1), whole(-128, -3, 3, 21, dtype=torch.int8)),
        (lambda x: x.amin(1), whole(200, 256, 3, 21, dtype=torch.uint8)),
        (lambda x: x.all(1), torch.arange(63).reshape(3, 21) != 41),
    ],
    ids=["int8", "uint8", "bool"],
)
def test_each_type_has_its_own_identity(function: Callable[..., torch.Tensor], x: torch.Tensor) -> None:
    check(function, x)


def test_a_nan_is_the_maximum_and_an_infinite_row_has_one() -> None:
    x = normal(3, 21)
    x[0, 20], x[1] = math.nan, -math.inf
    check(lambda x: x.max(1), x, exact=True)


def test_one_row_of_a_wide_target() -> None:
    check(lambda x, gain: F.layer_norm(x, (777,), gain), normal(1, 1, 777), normal(777), target="tpuv3")


def test_a_result_is_broadcast_back_across_the_lanes() -> None:
    check(lambda x, v: v - x.amax(2, keepdim=True), normal(2, 3, 45), normal(45), target="small32", exact=True)
