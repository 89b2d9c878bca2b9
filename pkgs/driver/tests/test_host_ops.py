"""What the NPU cannot run is refused, unless the user lets the host run it; then the report lists it."""

from collections.abc import Callable

import pytest
import torch

import togsim


def line_of(function: Callable, offset: int) -> str:
    return f"test_host_ops.py:{function.__code__.co_firstlineno + offset}"


def around_an_inverse(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    y = (x * 2).t()
    inverse = torch.linalg.inv_ex(y)[0]
    x.add_(inverse)
    return inverse[1:] + y[1:], y


def spectrum(x: torch.Tensor) -> torch.Tensor:
    return torch.fft.rfft(x + 1).abs() * 2


def matrix() -> torch.Tensor:
    torch.manual_seed(0)
    return torch.randn(4, 4) + 4 * torch.eye(4)


@pytest.mark.parametrize(("model", "op", "line"), [(around_an_inverse, "linalg_inv_ex", 2), (spectrum, "_fft_r2c", 1)])
def test_an_op_without_a_lowering(model: Callable, op: str, line: int) -> None:
    with pytest.raises(togsim.Error, match=f"{line_of(model, line)}(.|\n)*--allow-host-ops"):
        togsim.run(model, matrix(), target="small8")

    x, expected = matrix(), matrix()
    result = togsim.run(model, x, target="small8", allow_host_ops=True)
    torch.testing.assert_close((result.outputs, x), (model(expected), expected))
    assert result.report.host_ops[0] == f"aten.{op} at {line_of(model, line)}"
    assert {"add", "mul"} <= {op for kernel in result.report.kernels for op in kernel.ops}

    timed = togsim.run(model, matrix().to("meta"), target="small8", mode="timing", allow_host_ops=True).report
    assert (timed.cycles, timed.host_ops) == (result.report.cycles, result.report.host_ops)


def test_a_simulator_runs_both_passes_of_a_host_op() -> None:
    def loss(x: torch.Tensor) -> torch.Tensor:
        return torch.linalg.inv_ex(x * 2)[0].sum()

    x = matrix().requires_grad_()
    with togsim.Simulator("small8", allow_host_ops=True) as simulator:
        torch.compile(loss, backend="togsim")(x).backward()
    torch.testing.assert_close(x.grad, torch.autograd.grad(loss(x), x)[0])
    assert simulator.report.host_ops == (f"aten.linalg_inv_ex at {line_of(loss, 1)}",)


@pytest.mark.parametrize("mode", ["both", "timing"])
def test_what_a_graph_break_leaves_to_eager_pytorch(mode: str) -> None:
    def hidden(x: torch.Tensor) -> torch.Tensor:
        return x @ weight

    uncaptured, weight, x = torch.compiler.disable(hidden), matrix(), matrix()

    def model(x: torch.Tensor) -> torch.Tensor:
        return uncaptured(x + 1) + 1

    result = togsim.run(model, x, target="small8", mode=mode)
    assert (result.report.host_ops, result.report.macs) == ((), 64)
    assert [kernel.source for kernel in result.report.kernels if kernel.macs] == [line_of(hidden, 1)]
    torch.testing.assert_close(result.outputs, model(x) if mode == "both" else None)


def test_timing_alone_cannot_know_a_shape_that_depends_on_values() -> None:
    with pytest.raises(togsim.Error, match=r"the shape that aten\.nonzero gives depends on values"):
        togsim.run(
            lambda x: (x + 1).nonzero() + 1, matrix().to("meta"), target="small8", mode="timing", allow_host_ops=True
        )
