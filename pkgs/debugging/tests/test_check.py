"""The comparison of the NPU's values with PyTorch's."""

import math

import pytest
import torch

from togsim_debugging import compare


@pytest.mark.parametrize(
    ("actual", "expected", "matches"),
    [
        ([100.0, 0.09], [100.0, 0.0], True),
        ([100.0, 0.11], [100.0, 0.0], False),
        ([math.nan, -math.inf], [math.nan, -math.inf], True),
        ([math.nan, 1.0], [1.0, 1.0], False),
        ([math.inf, 2.0], [math.inf, 1.0], False),
        ([2**60 + 1], [2**60], False),
        ([1.0], [1], False),
        ([[1.0]], [1.0], False),
    ],
)
def test_the_check(actual: list, expected: list, matches: bool) -> None:
    assert compare({"y": [torch.tensor(actual)]}, {"y": [torch.tensor(expected)]}).matches == matches
