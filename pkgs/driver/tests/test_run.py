"""`togsim.run`: modes, inputs of every layout, determinism, and refusals."""

import itertools
from collections.abc import Callable

import pytest
import torch
from torch import nn

import togsim
from togsim_executor import stopwatch


@pytest.fixture(autouse=True)
def seed() -> None:
    torch.manual_seed(0)


def layer(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return (x @ w).relu().sum(1)


def simulated(report: togsim.Report) -> dict:
    """All of a report that does not describe the host."""
    return report.to_dict() | {"host_seconds": None, "kernels_compiled": None, "mode": None}


def line_of(function: Callable, offset: int) -> str:
    return f"test_run.py:{function.__code__.co_firstlineno + offset}"


@pytest.mark.parametrize(
    ("mode", "values", "cycles"),
    [("both", True, True), ("functional", True, False), ("timing", False, True), ("compile", False, False)],
)
def test_each_mode_does_its_part_alone(mode: str, values: bool, cycles: bool) -> None:
    x, w = torch.randn(9, 20), torch.randn(20, 11)
    result = togsim.run(layer, x, w, target="small8", mode=mode)
    report = result.report.to_dict()
    if values:
        torch.testing.assert_close(result.outputs, layer(x, w))
    else:
        assert result.outputs is None
    assert report["macs"] == 9 * 20 * 11
    assert bool(report["cycles"]) == bool(report["host_seconds"]["timing"]) == cycles
    assert bool(report["host_seconds"]["functional"]) == values


def test_kernels_follow_each_other_and_name_their_line() -> None:
    report = togsim.run(layer, torch.randn(9, 20), torch.randn(20, 11), target="small8").report.to_dict()
    end = 0
    for kernel in report["kernels"]:
        assert kernel["start_cycle"] == end
        assert line_of(layer, 1) in kernel["source"]
        end += kernel["cycles"]
    assert report["cycles"] == end > 0
    assert report["dram"]["read_bytes"] >= 4 * (9 * 20 + 20 * 11)


def test_a_model_with_no_code_of_the_users_is_placed_at_the_call() -> None:
    def call() -> togsim.Result:
        return togsim.run(nn.ReLU(), torch.randn(9), target="small8")

    assert [kernel.source for kernel in call().report.kernels] == [line_of(call, 1)]


def test_each_moment_counts_for_one_phase(monkeypatch: pytest.MonkeyPatch) -> None:
    ticks = itertools.count()
    monkeypatch.setattr(stopwatch, "perf_counter", lambda: next(ticks))
    report = togsim.run(layer, torch.randn(9, 20), torch.randn(20, 11), target="small8").report
    # The clock is read as the call starts, as it ends, and once more for the report.
    assert sum(report.to_dict()["host_seconds"].values()) == next(ticks) - 2


@pytest.mark.parametrize(("model_device", "input_device"), [("cpu", "cpu"), ("meta", "meta"), ("cpu", "meta")])
def test_cycles_depend_on_shapes_alone(model_device: str, input_device: str) -> None:
    def simulate(model_device: str, input_device: str, mode: str) -> dict:
        model = nn.Sequential(nn.Conv2d(3, 5, 3, padding=1), nn.BatchNorm2d(5), nn.Flatten(), nn.Linear(180, 7))
        image = torch.randn(2, 3, 6, 6, device=input_device)
        return simulated(togsim.run(model.eval().to(model_device), image, target="small8", mode=mode).report)

    assert simulate(model_device, input_device, "timing") == simulate("cpu", "cpu", "both")


def test_one_function_runs_at_20_shapes_on_2_targets() -> None:
    def scale(x: torch.Tensor) -> torch.Tensor:
        return x * 3

    for rows in range(1, 21):
        for target in ("small8", "small32"):
            x = torch.randn(rows, 7)
            result = togsim.run(scale, x, target=target)
            assert torch.equal(result.outputs, x * 3)
            assert result.report.to_dict()["dram"]["write_bytes"] >= x.nbytes


@pytest.mark.parametrize(
    "view",
    [
        pytest.param(lambda x: x.t(), id="transposed"),
        pytest.param(lambda x: x[2::2, 3:], id="sliced"),
        pytest.param(lambda x: x[5].expand(4, 9), id="expanded"),
        pytest.param(lambda x: x[3, 4], id="0-d"),
        pytest.param(lambda x: x[:0], id="empty"),
    ],
)
def test_inputs_of_any_layout(view: Callable[[torch.Tensor], torch.Tensor]) -> None:
    x = view(torch.randn(7, 9))
    assert torch.equal(togsim.run(lambda x: x + 1, x, target="small8").outputs, x + 1)


def test_overlapping_inputs() -> None:
    x = torch.randn(40)
    assert torch.equal(togsim.run(torch.sub, x[1:], x[:-1], target="small8").outputs, x[1:] - x[:-1])
    assert torch.equal(togsim.run(torch.mul, x, x, target="small8").outputs, x * x)


def test_an_update_in_place_reaches_the_caller_and_nothing_beside_it() -> None:
    x = torch.randn(6, 10)
    expected = x.clone()
    expected[1:5, 2:7] *= 2
    togsim.run(lambda part: part.mul_(2), x[1:5, 2:7], target="small8")
    assert torch.equal(x, expected)


def test_an_update_shows_through_an_aliased_input() -> None:
    def update(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        a.add_(1)
        return b * 2

    x = torch.randn(30)
    y = x.clone()
    assert torch.equal(togsim.run(update, x[:20], x[10:], target="small8").outputs, update(y[:20], y[10:]))
    assert torch.equal(x, y)


def test_outputs_keep_their_structure_and_aliasing() -> None:
    def model(x: torch.Tensor, factor: float) -> dict:
        y = x * factor
        return {"pair": (y, y.t()[1:]), "input": x, "rows": len(x), "nothing": None}

    x = torch.randn(5, 6)
    outputs = togsim.run(model, x, 2.5, target="small8").outputs
    torch.testing.assert_close(outputs, model(x, 2.5))
    assert outputs["input"] is x
    assert outputs["pair"][1].data_ptr() == outputs["pair"][0][0, 1].data_ptr()


def test_spikes_own_handlers_give_the_same_values() -> None:
    x, w = torch.randn(9, 20), torch.randn(20, 11)
    fast, slow = (togsim.run(layer, x, w, target="small8", fast_handlers=on).outputs for on in (True, False))
    assert torch.equal(fast, slow)


def test_a_stock_transformer_layer_is_captured_op_by_op() -> None:
    model, x = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True).eval(), torch.randn(1, 5, 8)
    torch.testing.assert_close(togsim.run(model, x, target="small8").outputs, model(x))
    assert torch.backends.mha.get_fastpath_enabled()


def branch(x: torch.Tensor) -> torch.Tensor:
    if x.sum() > 0:
        return x * 2
    return x - 1


@pytest.mark.parametrize("sign", [1, -1])
def test_both_sides_of_a_graph_break_run_on_the_npu(sign: int) -> None:
    x = sign * torch.rand(12)
    result = togsim.run(branch, x, target="small8")
    assert torch.equal(result.outputs, branch(x))
    assert result.report.kernels[-1].source.endswith(line_of(branch, 2 if sign > 0 else 3))


def test_timing_alone_cannot_branch_on_a_meta_tensor() -> None:
    with pytest.raises(togsim.Error, match=f"{line_of(branch, 1)}: Python reads a tensor's value"):
        togsim.run(branch, torch.rand(12, device="meta"), target="small8", mode="timing")


def test_work_left_to_eager_pytorch_runs_on_the_npu() -> None:
    def hidden(x: torch.Tensor) -> torch.Tensor:
        return x.cos()

    uncaptured, x = torch.compiler.disable(hidden), torch.randn(4)
    result = togsim.run(lambda x: uncaptured(x + 1), x, target="small8")
    torch.testing.assert_close(result.outputs, (x + 1).cos())
    assert result.report.kernels[-1].source.endswith(line_of(hidden, 1))
    assert result.report.host_ops == ()


def test_work_in_numpy_is_refused() -> None:
    uncaptured = torch.compiler.disable(lambda x: torch.from_numpy(x.numpy() * 2))
    with pytest.raises(togsim.Error, match="made of Python or NumPy data"):
        togsim.run(lambda x: uncaptured(x) + 1, torch.randn(4), target="small8")


def test_an_index_out_of_bounds_names_its_line_value_and_bound() -> None:
    def gather(x: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
        return x[index]

    with pytest.raises(togsim.Error, match=f"{line_of(gather, 1)}.*index 17 is out of bounds .* size 5"):
        togsim.run(gather, torch.randn(5, 3), torch.tensor([1, 17, 2]), target="small8")


def test_a_model_beyond_the_dram_is_refused() -> None:
    with pytest.raises(togsim.Error, match=r"needs 2,097,152.0 MiB of DRAM(.|\n)*raise dram_rows"):
        togsim.run(torch.neg, torch.empty(1 << 19, 1 << 19, device="meta"), mode="timing")


@pytest.mark.parametrize(
    ("model", "x", "options", "message"),
    [
        (torch.neg, torch.ones(3), {"mode": "fast"}, "'fast' is no mode; the modes are both, functional"),
        (torch.neg, torch.ones(3), {"target": "tpu3"}, "none of the presets"),
        (torch.neg, torch.ones(3, device="meta"), {}, "meta tensor, which has no values.*mode 'timing'"),
        (nn.ReLU, torch.ones(3), {}, r"pass an instance, as in ReLU\(\)"),
        ("model.py", torch.ones(3), {}, "must be a module or a function"),
        (lambda x: x @ x, torch.ones(3, 4), {}, r"test_run.py:\d+: PyTorch cannot trace(.|\n)*same reduction dim"),
        (lambda x: torch.linalg.det(x), torch.ones(3, 3), {}, r"test_run.py:\d+(.|\n)*det"),
    ],
)
def test_refusals(model: Callable, x: torch.Tensor, options: dict, message: str) -> None:
    with pytest.raises(togsim.Error, match=message):
        togsim.run(model, x, **options)
