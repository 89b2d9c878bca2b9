"""Programs whose values are easy to get wrong, or that PyTorch hands over in an unusual form."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan
from torch.utils.checkpoint import checkpoint

import togsim

torch.manual_seed(0)
X, ROWS, COUNT = torch.randn(4, 6), np.array([3, 1]), np.int64(2)
ONES, ZEROS = torch.ones(600, 2).bfloat16(), torch.zeros(600, dtype=torch.long)


def rotary(x, turns):
    return torch.view_as_real(torch.view_as_complex(x.reshape(4, 3, 2)) * turns[1:].view(4, 3).conj()).flatten(1)


CASES = {
    "floor division": (lambda x: x // 0.1, torch.arange(1, 11) * 0.5),
    "index_add in bf16": (lambda x, rows: x.new_zeros(1, 2).index_add(0, rows, x), ONES, ZEROS),
    "cond": (lambda x: torch.cond(x.sum() > 0, lambda t: t.relu(), lambda t: -t, (x,)) + 1, X),
    "while_loop": (lambda x, i: torch.while_loop(lambda i, t: i < 3, lambda i, t: (i + 1, t * 2), (i, x)), X, ZEROS[0]),
    "scan": (lambda x: scan(lambda total, row: (total + row, total * row), x[0].clone(), x), X),
    "rotary": (rotary, X, torch.randn(5, 3, dtype=torch.complex64)),
    "a complex input": (lambda x: x * 2, torch.randn(3, dtype=torch.complex64)),
    "polar": (lambda x: torch.polar(x.abs(), x) / (x + 2j) + 1, X),
    "numpy indices": (lambda x: x[ROWS] + x[:COUNT], X),
}


@pytest.mark.parametrize("name", CASES)
def test_as_in_eager_pytorch(name):
    function, *inputs = CASES[name]
    result = togsim.run(function, *inputs, target="small8")
    torch.testing.assert_close(result.outputs, function(*inputs))
    assert result.report.host_ops == ()


def test_another_higher_order_op_is_refused_by_name():
    with pytest.raises(togsim.Error, match=r"test_values.py:\d+: map"):
        togsim.run(lambda x: map_rows(lambda row: row.sin(), x), X, target="small8")


def test_a_checkpoint_replays_its_dropout():
    x = torch.ones(8, 8, requires_grad=True)
    with togsim.Simulator("small8"):
        y = torch.compile(lambda x: checkpoint(lambda t: F.dropout(t).sin(), x, use_reentrant=False), backend="togsim")(
            x
        )
        y.sum().backward()
    assert torch.equal(y != 0, x.grad != 0)


def test_rare_events_in_bf16():
    def draw(x):
        return F.dropout(x, 0.001) == 0, torch.empty_like(x).exponential_() > 6.9

    for events in togsim.run(draw, torch.ones(1 << 18).bfloat16(), target="small32").outputs:
        assert float(events.float().mean()) == pytest.approx(0.001, rel=0.2)


def test_the_stack_grows_with_the_machine_code(monkeypatch, tmp_path):
    """With too wide a vector, a remainder spills more than the room that is kept for any kernel."""
    monkeypatch.setenv("TOGSIM_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("togsim_cost_model.registers.Pressure.fits", lambda *_, **__: True)
    x, y = torch.randn(2000, 128) * 10, torch.rand(2000, 128) + 0.5
    torch.testing.assert_close(togsim.run(torch.remainder, x, y).outputs, x % y)
