"""All of a model's work is counted, and no made-up number reaches Python."""

import copy
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from torch import nn

import togsim

compiled = partial(torch.compile, backend="togsim")
OPTIMISERS = {
    "adamw": torch.optim.AdamW,
    "adam, fused": partial(torch.optim.Adam, fused=True, amsgrad=True, weight_decay=0.1),
    "sgd, foreach": partial(torch.optim.SGD, lr=0.1, momentum=0.9, foreach=True),
    "sgd, fused": partial(torch.optim.SGD, lr=0.1, momentum=0.9, nesterov=True, fused=True),
    "adagrad, fused": partial(torch.optim.Adagrad, fused=True),
}


@pytest.mark.parametrize("name", OPTIMISERS)
def test_gradient_accumulation_and_a_plain_step_run_on_the_npu(name):
    torch.manual_seed(0)
    layer, x = nn.Linear(16, 8, bias=False), torch.randn(4, 16)
    twin, counts = copy.deepcopy(layer), []

    def train(layer, wrap, note):
        loss, optimiser = wrap(lambda x: layer(x).square().sum()), OPTIMISERS[name](layer.parameters())
        for _ in range(2):
            for work in (lambda: loss(x).backward(), lambda: loss(x).backward(), optimiser.step):
                work()
                note()
            optimiser.zero_grad()

    train(twin, lambda function: function, lambda: None)
    with togsim.Simulator("small8") as sim:
        train(layer, compiled, lambda: counts.append(len(sim.report.kernels)))
    torch.testing.assert_close(layer.weight, twin.weight)
    assert counts[1] == 2 * counts[0] + 1 < counts[2]
    assert (sim.report.host_ops, sim.report.notes) == ((), ())


def test_the_gradient_of_an_uncaptured_op_is_the_npus_and_an_uncompiled_loss_is_listed():
    square, x = torch.compiler.disable(lambda x: x @ x), torch.randn(8, 8, requires_grad=True)
    with togsim.Simulator("small8") as sim:
        compiled(lambda x: square(x + 1) * 2)(x).sum().backward()
    torch.testing.assert_close(x.grad, torch.autograd.grad((square(x + 1) * 2).sum(), x)[0])
    assert sim.report.macs == 3 * 8**3
    assert [op.split()[0] for op in sim.report.host_ops] == ["aten.sum"]


@pytest.mark.parametrize("sign", [1, -1])
def test_timing_mode_takes_the_right_branch(sign):
    def model(x):
        return x @ x if x.sum() > 0 else x + 1

    report = togsim.run(model, sign * torch.ones(8, 8), target="small8", mode="timing").report
    assert report.macs == (512 if sign > 0 else 0)
    assert "The host read" in report.notes[0]
    with pytest.raises(togsim.Error, match="reads a tensor's value here, and it has none"):
        togsim.run(model, torch.ones(8, 8, device="meta"), target="small8", mode="timing")


def test_what_timing_mode_hands_to_python_is_right():
    with togsim.Simulator("small8", "timing"):
        y = compiled(lambda x: x.argmax(0))(torch.eye(3))
    assert y.tolist() == [0, 1, 2]


def test_a_round_trip_through_python_is_refused():
    through = torch.compiler.disable(lambda x: torch.tensor(sorted(x.tolist())))
    with pytest.raises(togsim.Error, match="would cost no cycles"):
        togsim.run(lambda x: through(x + 1) * 2, torch.randn(4), target="small8")


def test_an_empty_run_says_so():
    with togsim.Simulator("small8") as sim:
        torch.ones(3) + 1
    assert "Nothing ran on the NPU" in sim.report.notes[0]


def test_a_depthwise_convolution_has_macs():
    report = togsim.run(nn.Conv2d(4, 4, 3, groups=4), torch.ones(1, 4, 6, 6), target="small8", mode="compile").report
    assert report.macs == 4 * 4 * 4 * 9


@pytest.mark.parametrize(
    ("settings", "bound"),
    [
        ({"icnt_injection_ports_per_core": 1}, "ports"),
        ({"dram_channels": 1}, "dram"),
        ({"dma_spad_rows_per_cycle": 1}, "dma"),
    ],
)
def test_the_bound(settings, bound):
    target = togsim.load_target(
        "small32", {"vpu_vector_length_bits": 2048, "vpu_spad_size_kb_per_lane": 128} | settings
    )
    report = togsim.run(torch.neg, torch.empty(1 << 19, device="meta"), target=target, mode="timing").report
    assert report.kernels[0].bound(target) == bound


def test_tensors_that_stay_alive_count_against_dram():
    step, tables = compiled(lambda t: t.sum()), [torch.empty(1 << 16, device="meta") for _ in range(5)]
    with togsim.Simulator(togsim.load_target("small8", {"dram_rows": 2}), "timing") as sim:
        for table in tables[:3] * 2:
            step(table)
        assert sim.report.peak_dram_bytes == 3 * 4 * (1 << 16) + 4
        with pytest.raises(togsim.Error, match="earlier ones have left need"):
            step(tables[3])


def test_a_request_after_an_hour():
    with togsim.Simulator("small8", "timing") as sim:
        for at_ns in (0, 3.6e12):
            sim.launch(torch.neg, torch.empty(64, device="meta"), at_ns=at_ns)
    first, late = (request.latency_ns for request in sim.report.requests)
    assert late == pytest.approx(first, rel=0.1)


def test_a_new_hook_reaches_a_launched_model():
    model, x = nn.Sequential(nn.ReLU()), torch.ones(4)
    with togsim.Simulator("small8") as sim:
        sim.launch(model, x)
        model[0].register_forward_hook(lambda module, inputs, y: y * 3)
        assert sim.launch(model, x).tolist() == [3] * 4


def test_threads_leave_pytorch_as_it_was():
    def negated(size):
        return togsim.run(torch.neg, torch.ones(size), target="small8").outputs.tolist()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(negated, (2, 3, 4))) == [[-1] * size for size in (2, 3, 4)]
    assert torch.backends.mha.get_fastpath_enabled() and not torch.compiler.is_compiling()
    assert "tolist" not in vars(torch.Tensor)


def test_module_names_stay_as_they_are():
    names, model = ["conv(3x3)", "it's", "a, b"], nn.Sequential()
    for name in names:
        model.add_module(name, nn.Linear(8, 8))
    kernels = togsim.run(model, torch.ones(2, 8), target="small8", mode="compile").report.kernels
    assert [kernel.module for kernel in kernels] == names
