"""The `torch.compile` backend, and the Simulator that gives it a target and a timeline."""

import copy

import pytest
import torch
from torch import nn

import togsim
from togsim_frontend.capture import scope


@pytest.fixture(autouse=True)
def fresh_compiler() -> None:
    torch.manual_seed(0)
    torch.compiler.reset()


def double(x: torch.Tensor) -> torch.Tensor:
    return x * 2


def test_calls_share_one_timeline() -> None:
    step, x = torch.compile(double, backend="togsim"), torch.randn(50)
    with togsim.Simulator("small8") as simulator:
        y = step(x)
        first = simulator.report
        z = step(y)
    assert torch.equal(z, x * 4)
    assert len(first.kernels) == 1
    assert [kernel["start_cycle"] for kernel in simulator.report.to_dict()["kernels"]] == [0, first.cycles]


def test_a_function_runs_on_the_simulator_that_is_open_when_it_is_called() -> None:
    step, x = torch.compile(double, backend="togsim"), torch.randn(5000)
    with togsim.Simulator("small8") as outer:
        with togsim.Simulator("tpuv3") as inner:
            step(x)
        step(x)
    assert inner.report.cycles == togsim.run(double, x, target="tpuv3").report.cycles
    assert outer.report.cycles == togsim.run(double, x, target="small8").report.cycles != inner.report.cycles


def test_a_call_with_no_simulator_open_is_refused() -> None:
    step, x = torch.compile(double, backend="togsim"), torch.randn(50)
    with pytest.raises(togsim.Error, match="no Simulator open"):
        step(x)
    with togsim.Simulator("small8"):
        step(x)
    with pytest.raises(togsim.Error, match="no Simulator open"):
        step(x)


@pytest.mark.parametrize("dynamic", [None, True])
def test_more_shapes_than_dynamo_would_keep(dynamic: bool | None) -> None:
    step = torch.compile(double, backend="togsim", dynamic=dynamic)
    with togsim.Simulator("small8") as simulator:
        for length in range(2, 12):
            x = torch.randn(length)
            assert torch.equal(step(x), x * 2)
    assert len(simulator.report.kernels) == 10
    with pytest.raises(togsim.Error, match="no Simulator open"):
        step(torch.randn(99))


def test_reaching_the_recompile_limit_is_an_error(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(scope, "RECOMPILE_LIMIT", 2)
    step = torch.compile(double, backend="togsim")
    with pytest.raises(togsim.Error, match="compiled for 2 different shapes"), togsim.Simulator("small8"):
        for length in range(2, 5):
            step(torch.randn(length))


def test_what_a_compiled_function_leaves_to_eager_pytorch_runs_on_the_npu() -> None:
    uncaptured = torch.compiler.disable(double)
    step, x = torch.compile(lambda x: uncaptured(x + 1), backend="togsim"), torch.randn(50)
    with togsim.Simulator("small8") as simulator:
        assert torch.equal(step(step(x)), ((x + 1) * 2 + 1) * 2)
    line = f"test_simulator.py:{double.__code__.co_firstlineno + 1}"
    assert [kernel.source.endswith(line) for kernel in simulator.report.kernels] == [False, True, False, True]
    assert simulator.report.host_ops == ()


def test_backward_runs_on_the_npu() -> None:
    model = nn.Sequential(nn.Linear(12, 9), nn.ReLU(), nn.Linear(9, 4))
    reference, x = copy.deepcopy(model), torch.randn(5, 12)
    reference(x).sum().backward()
    with togsim.Simulator("small8") as simulator:
        loss = torch.compile(model, backend="togsim")(x).sum()
        forward_macs = simulator.report.macs
        loss.backward()
    torch.testing.assert_close([p.grad for p in model.parameters()], [p.grad for p in reference.parameters()])
    assert simulator.report.macs == 2 * forward_macs + 5 * 9 * 4


def test_a_training_step_on_meta_tensors_takes_the_cycles_of_a_real_one() -> None:
    cycles = []
    for device in ("cpu", "meta"):
        with torch.device(device):
            model, x = nn.Linear(12, 9), torch.randn(5, 12)
        with togsim.Simulator("small8", mode="timing") as simulator:
            torch.compile(model, backend="togsim")(x).sum().backward()
        cycles.append(simulator.report.cycles)
    assert cycles[0] == cycles[1]


def test_timing_alone_returns_right_values_or_meta_tensors() -> None:
    step, x = torch.compile(double, backend="togsim"), torch.randn(50)
    with togsim.Simulator("small8", mode="timing"):
        assert torch.equal(step(x), x * 2)
        assert step(x.to("meta")).is_meta
