"""With dynamic=True, the kernels of the first call serve the others."""

from itertools import pairwise

import pytest
import torch
from support import TIGHT, assert_within_bounds, normal, whole
from torch.nn import functional

import togsim


def run_at(lengths, function, inputs_of, target=TIGHT):
    """The cycles of each call. Every call must match PyTorch, and none but the first may build a kernel."""
    step, compiled, cycles = torch.compile(function, backend="togsim", dynamic=True), [], [0]
    for length in lengths:
        inputs = inputs_of(length)
        with togsim.Simulator(target) as sim, torch.no_grad():
            torch.testing.assert_close(step(*inputs), function(*inputs), rtol=1e-4, atol=1e-4)
        compiled.append(sim.report.kernels_compiled)
        cycles.append(cycles[-1] + sim.report.cycles)
        assert not sim.report.host_ops
        assert_within_bounds(sim.report)
    assert compiled[1:] == [0] * (len(lengths) - 1)
    return [end - start for start, end in pairwise(cycles)]


def test_attention_over_a_growing_cache():
    def inputs_of(length):
        return normal(1, 4, 1, 16), normal(1, 2, length, 16), normal(1, 2, length, 16, seed=1)

    def attend(q, k, v):
        return functional.scaled_dot_product_attention(q, k, v, enable_gqa=True)

    cycles = run_at([*range(10, 27), 300], attend, inputs_of)
    assert cycles[-1] > 5 * cycles[0]


CASES = {
    "pointwise": (lambda x, y: (x.T * y[1:]).tanh() / len(x), lambda n: (normal(n, n + 3), normal(n + 4, n))),
    "reductions": (lambda x: (x.softmax(-1), x.var(0), x.argmax(1)), lambda n: (normal(n + 1, n),)),
    "gemm": (lambda x, w, b: torch.addmm(b, x, w).relu(), lambda n: (normal(n, n + 9), normal(n + 9, 11), normal(11))),
    "gather": (lambda x, i: x[i] + 1, lambda n: (normal(n, n + 2), whole(-n, n, 2 * n + 1))),
    "causal": (
        lambda q: functional.scaled_dot_product_attention(q, q, q, is_causal=True),
        lambda n: (normal(1, 2, n, 8),),
    ),
    "convolution": (
        lambda x, w: functional.max_pool2d(functional.conv2d(x, w, padding=1), 2),
        lambda n: (normal(2, 3, n + 18, n + 19), normal(5, 3, 3, 3)),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_one_build_serves_every_size(case):
    run_at([13, 2, 16, 8, 70], *CASES[case])


def test_cores_may_outnumber_the_tiles():
    run_at([40, 3, 90], *CASES["gemm"], target=togsim.load_target(TIGHT, {"num_cores": 3}))


def test_an_index_is_checked_against_the_size_of_its_own_call():
    step = torch.compile(lambda x, i: x[i], backend="togsim", dynamic=True)
    with togsim.Simulator(TIGHT):
        step(normal(9, 3), torch.tensor([7, 0]))
        with pytest.raises(togsim.Error, match=r"index 7 is out of bounds .* size 5"):
            step(normal(5, 3), torch.tensor([7, 0]))


def test_gradients():
    layer = torch.nn.Linear(6, 5)
    step = torch.compile(lambda x: layer(x).square().mean(), backend="togsim", dynamic=True)
    with togsim.Simulator(TIGHT) as sim:
        compiled = []
        for rows in (9, 30):
            x = normal(rows, 6)
            got, want = (torch.autograd.grad(loss, layer.weight) for loss in (step(x), layer(x).square().mean()))
            torch.testing.assert_close(got, want)
            compiled.append(sim.report.kernels_compiled)
    assert compiled[0] == compiled[1]
