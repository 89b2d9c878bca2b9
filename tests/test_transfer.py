"""Gathers, scatters, padding and high ranks. All of them only move or add whole numbers, so results are exact."""

from collections.abc import Callable

import pytest
import torch
import torch.nn.functional as F
from support import TIGHT, check, normal, whole

import togsim

type Case = tuple[Callable[..., torch.Tensor], *tuple[torch.Tensor, ...]]

MOVES: dict[str, Case] = {
    "rows at computed indices": (lambda x, i: x[2 * i + 1] * 2, normal(15, 11), whole(0, 7, 19)),
    "negative int32 indices": (lambda x, i: x[:, i], normal(3, 7), whole(-7, 7, 26, dtype=torch.int32)),
    "a chain": (lambda x, a, b: x[a[b]], normal(9, 3), whole(-9, 9, 14), whole(0, 14, 2, 5)),
    "several axes, with an index still live": (
        lambda x, i, j, k: x[i, j, k] - j,
        whole(-99, 99, 5, 6, 7),
        whole(0, 5, 901),
        whole(-6, 6, 901),
        whole(0, 7, 901, seed=1),
    ),
    "a stride beyond the descriptor's field": (lambda x, i: x[i, 5:18], normal(3, 70_001), torch.tensor([2, 0, 1, 2])),
    "a clamp together with offsets": (lambda x, i: F.pad(x[i], (2, 1, 1, 3), value=7), normal(6, 5), whole(0, 6, 9)),
    "a scatter that keeps the rest": (
        lambda x, i, v: x.scatter(0, i, v),
        normal(7, 11),
        normal(7, 11, seed=1).argsort(0)[:2],
        normal(2, 11),
    ),
    "constant padding to a prime width": (lambda x: F.pad(x, (3, 1, 0, 2), value=-1.5), normal(3, 29, 97)),
    "padding around arithmetic": (lambda x: F.pad(x + 1, (2, -1, 1, 0)), normal(5, 13)),
    "reflection": (lambda x: F.pad(x, (3, 2, 1, 4), "reflect"), normal(2, 5, 11)),
    "replication": (lambda x: F.pad(x, (3, 2, 0, 4), "replicate"), normal(2, 5, 11)),
    "rank six": (lambda x: x.permute(5, 1, 3, 0, 4, 2).contiguous() + 1, whole(-99, 99, 3, 2, 5, 3, 2, 9)),
    "rank five, masked on every axis": (
        lambda x: F.pad(x, (1, 0, 0, 2, 1, 1, 2, 0, 0, 1), value=4),
        normal(2, 3, 2, 3, 5),
    ),
}


@pytest.mark.parametrize("name", MOVES)
def test_a_move(name: str) -> None:
    check(*MOVES[name], exact=True)


def test_padding_makes_no_padded_copy() -> None:
    function, x = MOVES["constant padding to a prime width"]
    (kernel,) = check(function, x).kernels
    assert kernel.timing.useful_bytes == x.nbytes + function(x).nbytes


@pytest.mark.parametrize(
    ("function", "dtype", "index_shape"),
    [
        (lambda x, i, v: x.index_add_(0, i, v), torch.bfloat16, (1201,)),
        (lambda x, i, v: x.index_put_((i - 37,), v, accumulate=True), torch.float16, (1201,)),
        (lambda x, i, v: x.scatter_add_(0, i, v), torch.float32, (1201, 9)),
        (lambda x, i, v: x.index_add_(0, i, v), torch.int32, (1201,)),
    ],
    ids=["bf16", "fp16", "fp32", "int32"],
)
def test_duplicates_add_up_within_and_across_tiles(
    function: Callable[..., torch.Tensor], dtype: torch.dtype, index_shape: tuple[int, ...]
) -> None:
    # Sums stay below 256, where bf16 still holds every whole number.
    x, values = whole(-9, 9, 37, 9, dtype=dtype), whole(1, 4, 1201, 9, dtype=dtype)
    indices = whole(0, 37, *index_shape)
    indices[:5] = 11
    assert values.nbytes > TIGHT.spad_bytes / 2
    check(function, x, indices, values, exact=True)


def look_up(x: torch.Tensor, i: torch.Tensor, j: torch.Tensor) -> torch.Tensor:
    return x[i, j]


def add_rows(x: torch.Tensor, i: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return x.scatter_add_(0, i, v)


def place_of(function: Callable[..., torch.Tensor]) -> str:
    return rf"test_transfer\.py:{function.__code__.co_firstlineno + 1}"


# (0, 7) is an element of the flat buffer, and 2**32 is 0 in 32 bits.
@pytest.mark.parametrize(("i", "j", "value", "bound"), [(0, 7, 7, 7), (-6, 0, -6, 5), (2**32, 0, 2**32, 5)])
def test_each_index_is_checked_on_its_own_axis(i: int, j: int, value: int, bound: int) -> None:
    rows, columns = whole(0, 5, 11), whole(0, 7, 11)
    rows[-1], columns[-1] = i, j
    with pytest.raises(togsim.Error, match=rf"{place_of(look_up)}: index: index {value} is out .* size {bound}\b"):
        togsim.run(look_up, normal(5, 7), rows, columns, target=TIGHT)


@pytest.mark.parametrize("value", [8, -1])
def test_a_bad_scatter_writes_nothing_outside_its_tensor(value: int) -> None:
    arena = torch.zeros(24)
    with pytest.raises(togsim.Error, match=rf"{place_of(add_rows)}: scatter_add_?: index {value} is out .* size 8\b"):
        togsim.run(add_rows, arena[8:16], torch.tensor([3, value, 0]), torch.ones(3), target=TIGHT)
    assert not arena[:8].any() and not arena[16:].any()


def test_indices_beyond_a_slice_are_not_checked() -> None:
    rows, columns = whole(0, 5, 16), whole(0, 7, 16)
    rows[11:] = 99
    check(look_up, normal(5, 7), rows[:11], columns[:11], exact=True)
