"""The comparison, and what the check covers."""

import argparse

import pytest
import torch

from togsim_debugging import Tolerance, compare, difference, named_tensors, run_eagerly

torch.manual_seed(0)
X, CLOSE = torch.randn(32, 32), Tolerance(1e-3, 1e-3)


@pytest.mark.parametrize("large", [1e4, -1e9, torch.finfo(torch.float32).min, -torch.inf])
@pytest.mark.parametrize("mask", [X > 2, torch.ones(32, 32).bool().triu(1), X > -1.5])
def test_a_large_value_blinds_nothing(large, mask):
    want = X.masked_fill(mask, large)
    assert not difference((X + 1e-5).masked_fill(mask, large), want, CLOSE)
    assert torch.equal(difference((X + 0.1).masked_fill(mask, large), want, CLOSE).wrong, ~mask)


def test_a_row_may_have_a_scale_of_its_own():
    scales = torch.logspace(-4, 4, 32)[:, None]
    want = X.masked_fill(X.abs() < 0.1, 0) * scales
    assert not difference(want + 1e-5 * scales, want, CLOSE)


@pytest.mark.parametrize(("got", "want"), [(1, 2), (torch.nan, 1.0), (1.0, torch.nan), (torch.inf, -torch.inf)])
def test_what_must_be_equal(got, want):
    assert difference(torch.tensor([got]), torch.tensor([want]), CLOSE)
    assert not difference(torch.tensor([want]), torch.tensor([want]), CLOSE)


def test_any_container_is_searched():
    def boxed(x):
        box = argparse.Namespace(rows=[{"key": x}])
        box.itself = box
        return named_tensors({"output": box})

    assert compare(boxed(X), boxed(X)).passed
    assert compare(boxed(-X), boxed(X)).errors[0].startswith("output.rows[0]['key'] differs")
    assert not compare(boxed(X.double()), boxed(X)).passed and not compare(boxed(None), boxed(X)).passed


def test_buffers_and_outer_state_are_restored_and_then_compared():
    total = torch.zeros(32)

    class Model(torch.nn.BatchNorm1d):
        def forward(self, x):
            return super().forward(x), total.add_(x[0]), torch.dropout(x, 0.5, True) + 1

    model = Model(32)
    reference = run_eagerly(model, [X])
    assert not total.any() and not model.running_mean.any()
    outputs = model(X)
    verdict = reference.judge(model, [X], outputs)
    assert verdict.passed and verdict.not_compared == ("output[2] depends on a random op",)
    model.running_var += 1
    assert reference.judge(model, [X], outputs).errors[0].startswith("model.running_var differs")
