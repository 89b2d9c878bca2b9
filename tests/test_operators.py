"""Types, edge cases, convolutions, and the ops that are written with other ops."""

import math
from collections.abc import Callable
from typing import Any

import pytest
import torch
import torch.nn.functional as F
from support import TIGHT, check, normal, whole

import togsim

type Case = tuple[Callable[..., Any], *tuple[torch.Tensor, ...]]

BF16, I8, I32, U8 = torch.bfloat16, torch.int8, torch.int32, torch.uint8
EDGES = torch.tensor([0.0, -0.0, 1.0, -2.5, math.inf, -math.inf, math.nan])

EXACT: dict[str, Case] = {
    "signed and unsigned bytes widen": (
        lambda a, b: a.int() * 3 + b,
        whole(-128, 128, 9, 13, dtype=I8),
        whole(0, 256, 9, 13, dtype=U8),
    ),
    "division floors": (
        lambda a, b: a % b + 1000 * (a // b),
        whole(-(2**20), 2**20, 37, dtype=I32),
        whole(-9, 9, 37, dtype=I32) * 2 + 1,
    ),
    "fmod truncates": (torch.fmod, whole(-99, 99, 37, dtype=I32), whole(-9, 9, 37, dtype=I32) * 2 + 1),
    "powers of integers": (torch.pow, whole(-3, 4, 29), whole(-2, 9, 29)),
    "NaN and infinity": (lambda x: torch.maximum(x, x[:, None]) * x.sign() + x.clamp(-1, 1), EDGES),
    "a bool out of a product": (lambda a, b: a @ b > 0.5, whole(-3, 4, 9, 19).float(), whole(-3, 4, 19, 11).float()),
    "int8 on the array": (torch._int_mm, whole(-128, 128, 18, 16, dtype=I8), whole(-128, 128, 16, 8, dtype=I8)),
    "empty and 0-d tensors": (lambda x, s: (x * s, x.sum(0) + s), torch.empty(0, 3), torch.tensor(2.5)),
    "division and remainder in an index": (lambda x: x.repeat_interleave(5, 0).roll(4, 1), normal(3, 11)),
    "a stable sort with ties": (lambda x: tuple(x.sort(dim=1, stable=True)), whole(0, 5, 3, 21).float()),
    "a median is the first NaN": (lambda x: tuple(x.median(1)), torch.stack([EDGES, normal(7)])),
    "a histogram": (lambda x: torch.histc(x, 5, 0, 4), whole(-1, 7, 50).float()),
    "binary search": (
        lambda s, x: torch.searchsorted(s, x, right=True),
        whole(0, 9, 6).sort().values,
        whole(-1, 10, 13),
    ),
    "bytes of floats, and words of bytes": (lambda x: (x.view(U8) + 1).view(torch.int16), normal(3, 5)),
    "index_fill wraps": (lambda x, i: x.index_fill(1, i, 7), normal(3, 5), torch.tensor([-2, 1])),
    "a scatter of maxima": (
        lambda x, i, v: x.scatter_reduce(0, i, v, "amax", include_self=False),
        normal(5, 4),
        whole(0, 5, 6, 3),
        normal(6, 3),
    ),
}

CLOSE: dict[str, Case] = {
    "bf16 on the array": (torch.mm, normal(9, 40, dtype=BF16), normal(40, 12, dtype=BF16)),
    "fp16 on the array": (torch.mm, normal(9, 40, dtype=torch.float16), normal(12, 40, dtype=torch.float16).T),
    "fp16 meets fp64": (lambda a, b: a * b.exp(), normal(21, dtype=torch.float16), normal(21, dtype=torch.float64)),
    "a reduction after a product": (
        lambda a, b: (y := a @ b) - y.mean(-1, keepdim=True),
        normal(7, 10),
        normal(10, 13),
    ),
    "a softmax into a product": (lambda a, b: a @ b.softmax(1), normal(2, 5, 70), normal(2, 70, 70)),
    "causal attention with grouped heads": (
        lambda q, k: F.scaled_dot_product_attention(q, k, k, is_causal=True, enable_gqa=True),
        normal(1, 4, 11, 8, dtype=BF16),
        normal(1, 2, 11, 8, dtype=BF16),
    ),
    "depthwise convolution": (
        lambda x, w, b: F.conv2d(x, w, b, 2, 1, groups=11),
        normal(2, 11, 7, 7),
        normal(11, 1, 3, 3),
        normal(11),
    ),
    "grouped and dilated 1-D convolution": (
        lambda x, w: F.conv1d(x, w, None, 2, 3, 3, 2),
        normal(2, 6, 19),
        normal(10, 3, 3),
    ),
    "3-D convolution": (lambda x, w: F.conv3d(x, w, padding=(1, 0, 1)), normal(1, 3, 4, 5, 6), normal(5, 3, 2, 3, 2)),
    "transposed convolution, with outputs that no tap reaches": (
        lambda x, w, b: F.conv_transpose1d(x, w, b, 4, 1, 1, 2, 2),
        normal(2, 6, 7),
        normal(6, 2, 3),
        normal(4),
    ),
    "transposed convolution whose phases are one kernel": (
        lambda x, w: F.conv_transpose2d(x, w, stride=2),
        normal(1, 5, 3, 4),
        normal(5, 9, 2, 2),
    ),
    "uneven adaptive pooling": (lambda x: F.adaptive_avg_pool2d(x, (2, 3)), normal(3, 4, 20)),
    "bags, one of them empty": (
        lambda w, i, o, s: F.embedding_bag(i, w, o, mode="sum", per_sample_weights=s, padding_idx=2),
        normal(6, 5),
        whole(0, 6, 9),
        torch.tensor([0, 4, 4, 7]),
        normal(9),
    ),
    "sampling a volume": (
        lambda x, grid: F.grid_sample(x, grid, "nearest", "reflection", align_corners=False),
        normal(1, 2, 3, 4, 5),
        normal(1, 1, 2, 7, 3),
    ),
    "the gamma function": (torch.lgamma, torch.cat([EDGES, normal(9) * 5])),
}


@pytest.mark.parametrize("name", EXACT)
def test_exact(name: str) -> None:
    check(*EXACT[name], exact=True)


@pytest.mark.parametrize("name", CLOSE)
def test_close(name: str) -> None:
    check(*CLOSE[name])


def run(function: Callable[..., Any], *inputs: torch.Tensor) -> Any:
    return togsim.run(function, *inputs, target=TIGHT, mode="functional").outputs


@pytest.mark.parametrize("mask", [normal(5, 9), normal(5, 9) > 0], ids=["additive", "boolean"])
def test_attention_of_any_rank_and_width_writes_no_scores(mask: torch.Tensor) -> None:
    report = check(F.scaled_dot_product_attention, normal(2, 5, 8), normal(1, 9, 8), normal(1, 9, 3), mask)
    assert [kernel.ops for kernel in report.kernels] == [("attention",)]
    assert report.macs == 2 * 5 * 9 * (8 + 3)


def test_an_lstm() -> None:
    torch.manual_seed(0)
    lstm = torch.nn.LSTM(3, 4).requires_grad_(False)
    torch.testing.assert_close(run(lstm, normal(2, 1, 3)), lstm(normal(2, 1, 3)))


def test_an_in_place_op_updates_the_callers_view() -> None:
    x = normal(5, 7)
    expected = x.clone()
    expected.T[1::2].mul_(2).add_(1)
    run(lambda view: view[1::2].mul_(2).add_(1), x.T)
    assert torch.equal(x, expected)


def test_one_schedule_serves_every_split_of_a_grouped_product() -> None:
    x, weights = normal(21, 8, dtype=BF16), normal(3, 8, 16, dtype=BF16)
    grouped = torch.compile(F.grouped_mm, backend="togsim")
    with togsim.Simulator(TIGHT, mode="functional") as simulator:
        for ends in ([9, 10, 21], [0, 21, 21], [1, 2, 19]):
            got = grouped(x, weights, offs=torch.tensor(ends, dtype=I32))
            want = torch.cat(
                [rows @ w for rows, w in zip(x.tensor_split(ends), [*weights, 0 * weights[0]], strict=True)]
            )
            torch.testing.assert_close(got, want, rtol=2e-2, atol=2e-2)
    assert simulator.report.macs == 3 * 21 * 8 * 16


def test_random_numbers_follow_the_seed_and_change_at_each_call() -> None:
    draw = torch.compile(lambda x: (F.dropout(x, 0.25), F.dropout(x, 0.25), torch.randn(4000)), backend="togsim")
    with togsim.Simulator(TIGHT, mode="functional") as simulator:
        torch.manual_seed(5)
        (first, other, gaussian), second = draw(torch.ones(4000)), draw(torch.ones(4000))[0]
        torch.manual_seed(5)
        assert torch.equal(draw(torch.ones(4000))[0], first)
    assert not simulator.report.host_ops
    torch.testing.assert_close(first.unique(), torch.tensor([0, 4 / 3]))
    for dropped, share in ((first, 1 / 4), (first + other, 1 / 16), (first + second, 1 / 16)):
        assert float((dropped == 0).float().mean()) == pytest.approx(share, abs=0.02)
    quantiles = torch.tensor([0.05, 0.25, 0.5, 0.75, 0.95])
    torch.testing.assert_close(torch.special.ndtr(gaussian.quantile(quantiles)), quantiles, rtol=0, atol=0.025)


def threefry(key: int, counter: int) -> int:
    mask = 2**32 - 1
    keys = [key & mask, key >> 32, (key ^ key >> 32 ^ 0x1BD11BDA) & mask]
    low, high = (counter + keys[0]) & mask, ((counter >> 32) + keys[1]) & mask
    for step in range(20):
        turn, block = (13, 15, 26, 6, 17, 29, 16, 24)[step % 8], step // 4 + 1
        low = (low + high) & mask
        high = (high << turn | high >> 32 - turn) & mask ^ low
        if step % 4 == 3:
            low, high = (low + keys[block % 3]) & mask, (high + keys[(block + 1) % 3] + block) & mask
    return high << 32 | low


def test_the_generator_is_threefry() -> None:
    assert threefry(0, 0) == 0x99BA4EFE_6B200159, "Random123's known answer"
    torch.manual_seed(1)
    key = int(torch.empty(1, dtype=torch.int64).random_())
    torch.manual_seed(1)
    got = run(lambda: torch.randint(-5, 2**40, [3, 7]))
    assert got.flatten().tolist() == [threefry(key, counter) % (2**40 + 5) - 5 for counter in range(21)]


FAULTS = {
    "index_select": (
        "index -1 is out of bounds",
        lambda x, i: x.index_select(0, i),
        normal(5, 3),
        torch.tensor([1, -1]),
    ),
    "index_add": ("index -2 is out", lambda x, i: x.index_add(0, i, x[:2]), normal(5, 3), torch.tensor([-2, 1])),
    "index": (
        "index 4 is out of bounds for a dimension of size 1",
        lambda x, i: x[i],
        normal(1, 3),
        torch.tensor([0, 4]),
    ),
    "floor_divide": ("integer division by zero", lambda a, b: a // b, torch.tensor([3, 4]), torch.tensor([1, 0])),
    "_assert_async": ("too small", lambda x: (torch._assert_async(x.sum() > 9, "too small"), x)[1], normal(3)),
    "index_copy": ("index -2 is out", lambda x, i: x.index_copy(0, i, x[:2]), normal(5, 3), torch.tensor([-2, 1])),
    "sin": ("no torch.complex64", lambda x: x.sin(), normal(3).cfloat()),
    "as_strided": ("outside the tensor", lambda x: x.as_strided([4], [1], 0) + 1, normal(9)[2:]),
    "as_strided_scatter": ("a slice of", lambda x: x[1:].as_strided_scatter(x[:2], [2], [1], 3), normal(9)),
    "cholesky": ("cannot run on the NPU", lambda x: torch.linalg.cholesky_ex(x).L, torch.eye(3)),
}


@pytest.mark.parametrize("op", FAULTS)
def test_a_fault_names_its_op_and_line(op: str) -> None:
    complaint, *case = FAULTS[op]
    with pytest.raises(togsim.Error, match=rf"test_operators.py:\d+: .*{op}.*{complaint}"):
        run(*case)
