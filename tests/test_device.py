"""Work on the npu device runs on the NPU, with eager PyTorch's values and `togsim.run`'s cycles."""

import copy

import pytest
import torch
import torch.nn.functional as F
from support import normal, whole
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close

import togsim

TARGET = "small8"


def mlp():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, 6), nn.ReLU(), nn.Linear(6, 6))


def test_a_compiled_model_takes_the_cycles_of_run_at_every_shape():
    model = mlp()
    compiled = torch.compile(copy.deepcopy(model).to("npu:0"), mode="max-autotune")
    for rows in (5, 9):
        x = normal(rows, 6)
        expected = togsim.run(model, x, target=TARGET)
        with togsim.Simulator(TARGET) as sim, torch.no_grad():
            y = compiled(x.to("npu"))
        assert y.is_npu and torch.equal(y.cpu(), expected.outputs)
        assert sim.report.cycles == expected.report.cycles
    with togsim.Simulator(TARGET) as sim:
        compiled(x.to("npu"))
    assert any("backward pass that never ran" in note for note in sim.report.notes)


def test_three_steps_match_eager_pytorch():
    model, x, labels = mlp(), normal(5, 6), whole(0, 3, 5)
    there = copy.deepcopy(model).to("npu")
    with togsim.Simulator(TARGET) as sim:
        for each, forward, device in ((model, model, "cpu"), (there, torch.compile(there), "npu")):
            optimiser = torch.optim.AdamW(each.parameters(), lr=0.01)
            for _ in range(3):
                optimiser.zero_grad()
                F.cross_entropy(forward(x.to(device)), labels.to(device)).backward()
                optimiser.step()
    assert_close(there.cpu().state_dict(), model.state_dict())
    report = sim.report
    assert list(report.by_phase) == ["forward", "backward", "optimizer"] and not report.host_ops
    assert report.by_phase["optimizer"].kernels <= 3 * 4 + 8
    assert {kernel.module for kernel in report.kernels if kernel.phase == "backward" and kernel.macs} == {"0", "2"}


def test_without_a_simulator_eager_ops_run_on_the_default_target():
    start, end = torch.npu.Event(), torch.npu.Event()
    before = torch.npu.report().cycles
    start.record()
    assert (torch.ones(3).npu() * 2).tolist() == [2, 2, 2]
    end.record()
    report = torch.npu.report()
    assert (report.target.name, report.kernels[-1].ops) == ("tpuv3", ("mul",))
    assert start.elapsed_time(end) == pytest.approx((report.cycles - before) / 940e3)


def test_transfers_within_a_compiled_function():
    def function(x, scale):
        copied = x.cpu()
        copied.add_(1)
        return copied, x * scale.to(x.device)

    x, scale = torch.ones(3).npu(), torch.full([3], 2.0, requires_grad=True)
    with togsim.Simulator(TARGET, mode="functional"):
        copied, product = torch.compile(function)(x, scale)
        product.backward(x)
    assert (copied.device.type, product.device.type, scale.grad.device.type) == ("cpu", "npu", "cpu")
    assert (copied.tolist(), product.tolist(), x.tolist(), scale.grad.tolist()) == ([2] * 3, [2] * 3, [1] * 3, [1] * 3)


def test_a_mask_selects_on_the_npu_and_other_ops_need_permission():
    x = normal(2, 2)
    there = x.npu()
    with togsim.Simulator(TARGET, mode="functional") as sim:
        assert torch.equal(there[there > 0].cpu(), x[x > 0])
        with pytest.raises(togsim.Error, match=r"test_device.py:\d+: linalg_inv_ex cannot run on the NPU"):
            there.inverse()
    assert not sim.report.host_ops
    with togsim.Simulator(TARGET, mode="functional", allow_host_ops=True) as sim:
        assert_close(torch.linalg.inv_ex(there)[0].cpu(), x.inverse())
    assert "linalg_inv_ex" in sim.report.host_ops[0]


@pytest.mark.parametrize("compiler", [torch.compile, lambda function: function])
def test_any_fused_attention_backend_stands_for_the_npus(compiler):
    x = normal(1, 2, 4, 4)
    with togsim.Simulator(TARGET, mode="functional") as sim, sdpa_kernel(SDPBackend.OVERRIDEABLE):
        y = compiler(F.scaled_dot_product_attention)(*[x.npu()] * 3)
        assert torch.npu.get_device_name() == TARGET
    assert_close(y.cpu(), F.scaled_dot_product_attention(x, x, x))
    assert [kernel.source.partition(":")[0] for kernel in sim.report.kernels] == ["test_device.py"]


def test_inductor_still_compiles_for_the_cpu(monkeypatch):
    graphs = []
    monkeypatch.setattr("torch._inductor.compile_fx.compile_fx", lambda graph, *_, **__: graphs.append(graph) or graph)
    assert torch.compile(lambda x: x + 1)(torch.ones(1)).item() == 2
    assert len(graphs) == 1
