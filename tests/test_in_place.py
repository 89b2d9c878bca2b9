"""An update of part of an input moves that part alone, and gives eager PyTorch's values whatever else reads it."""

from collections.abc import Callable

import pytest
import torch

import togsim

ROWS = torch.tensor([40, 3])


def last_row(cache, new):
    cache[:, -1:] = new[:, None] * 2
    return cache[:, -2:].sum(1)


def by_index(cache, new):
    cache.index_copy_(1, ROWS, new[:, None].expand(-1, 2, -1))
    return cache[:, 3] + 1


def within_a_view(cache, new):
    cache[1, 5:7] += new
    return new + 1


def twice(cache, new):
    old = cache[:, 0] + 1
    cache[:, 0] = new
    between = cache[:, :2] * 3
    cache[:, 1] = old
    return old, between, cache[:, :2] * 5


def old_contents_are_read_later(cache, new):
    old = cache.clone()
    cache[:, 2] = new
    return old + cache


def shifted(cache, new):
    cache[:, 1:] = cache[:, :-1].clone()
    return new + 1


@pytest.mark.parametrize(
    ("model", "small"),
    [
        (last_row, True),
        (by_index, True),
        (within_a_view, True),
        (twice, True),
        (old_contents_are_read_later, False),
        (shifted, False),
    ],
)
def test_an_update_of_an_input(model: Callable, small: bool) -> None:
    torch.manual_seed(0)
    cache, new = torch.randn(2, 64, 16), torch.randn(2, 16)
    expected = cache.clone()
    result = togsim.run(model, cache, new, target="small8")
    torch.testing.assert_close((result.outputs, cache), (model(expected, new), expected))
    assert (result.report.to_dict()["dram"]["write_bytes"] < cache.nbytes / 4) == small
