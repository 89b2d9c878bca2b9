"""Each way of scheduling a whole program is taken where it should be, and gives PyTorch's values."""

import json
from itertools import pairwise

import pytest
import torch
import torch.nn.functional as F
from support import TIGHT, assert_within_bounds, check, normal, tensors_in, without
from torch import nn

import togsim
import togsim_tile as tl

SMALL = togsim.load_target("small8")
SLOW_DRAM = togsim.load_target(SMALL, {"dram_type": "simple", "dram_bandwidth_gbps_total": 4})


def seeded(model: nn.Module) -> nn.Module:
    for number, parameter in enumerate(model.parameters()):
        parameter.data = normal(*parameter.shape, seed=number) / parameter[0].numel() ** 0.5
    return model.requires_grad_(False)


def mlp(*widths: int) -> nn.Module:
    layers = (nn.Linear(*pair, bias=False) for pair in pairwise(widths))
    return seeded(nn.Sequential(*(each for layer in layers for each in (layer, nn.ReLU()))))


def convolutions(*channels: int) -> nn.Module:
    layers = (nn.Conv2d(*pair, 3, padding=1) for pair in pairwise(channels))
    return seeded(nn.Sequential(*(each for layer in layers for each in (layer, nn.ReLU()))))


def packed(kernels) -> list[str]:
    return [tensor.name for kernel in kernels for tensor in kernel.tensors if tensor.packed]


def assert_fits(report: togsim.Report) -> None:
    for use in (kernel.scratchpad for kernel in report.kernels):
        assert use.tile_bytes + use.intermediate_bytes + use.prefetched_bytes <= report.target.spad_bytes


@pytest.mark.parametrize("cores", [1, 3])
def test_intermediates_that_fit_never_reach_dram(cores: int) -> None:
    target, model, x = togsim.load_target(SMALL, {"num_cores": cores}), mlp(40, 56, 48, 24), normal(120, 40)
    report, spilled = (check(model, x, target=each) for each in (target, without("memory_spaces", target=target)))
    assert (len(tensors_in("scratchpad", report)), tensors_in("scratchpad", spilled)) == (2, set())
    assert (report.total.write_bytes, spilled.total.write_bytes) == (120 * 24 * 4, 120 * (56 + 48 + 24) * 4)
    assert report.total.on_chip_bytes >= 2 * 120 * (56 + 48) * 4
    assert max(kernel.cores for kernel in report.kernels) == cores
    assert_fits(report)


def test_what_does_not_fit_stays_in_dram() -> None:
    def branches(x, w):
        early = [(x @ w[number]).tanh() for number in range(4)]
        return (early[0] @ early[1].T) @ (early[2] @ early[3].T)

    report = check(branches, normal(128, 16) / 4, normal(4, 16, 128) / 4, target=SMALL)
    written = [tensor.space for kernel in report.kernels[:-1] for tensor in kernel.tensors if tensor.written]
    assert set(written) == {"scratchpad", "dram"}
    assert_fits(report)


BANDED = {
    "rows of a matrix": (mlp(8, 64, 8), normal(1201, 8), 1),
    "a batch of images": (convolutions(4, 16, 4), normal(14, 4, 16, 16), 1),
    "rows of an image, with halos": (convolutions(4, 16, 4), normal(1, 4, 123, 32), 1),
    "pooling behind a convolution": (
        nn.Sequential(convolutions(4, 16), nn.MaxPool2d(3, 2, 1)),
        normal(1, 4, 126, 32),
        1,
    ),
    "two cores": (convolutions(4, 16, 4), normal(30, 4, 16, 16), 2),
}


@pytest.mark.parametrize("case", BANDED)
def test_a_chain_that_does_not_fit_goes_a_band_at_a_time(case: str) -> None:
    model, x, cores = BANDED[case]
    target = without("prefetch", target=togsim.load_target(SLOW_DRAM, {"num_cores": cores}))
    banded, whole = (check(model, x, target=each) for each in (target, without("depth_first", target=target)))
    assert len(banded.kernels) >= 2 * len(whole.kernels)
    assert any("_band" in name for name in tensors_in("scratchpad", banded))
    assert banded.total.write_bytes < whole.total.write_bytes / 2
    bands = {each.name: each.size_bytes for k in banded.kernels for each in k.tensors if "_band" in each.name}
    (intermediate,) = (each.size_bytes for each in whole.kernels[0].tensors if each.written)
    assert (sum(bands.values()) > intermediate) == (len(x) == 1), "only bands of an image's rows overlap"
    assert banded.macs == whole.macs
    assert_fits(banded)


def test_bands_share_their_prefetched_weights() -> None:
    model, x, _ = BANDED["rows of a matrix"]
    result = togsim.run(model, x, target=SLOW_DRAM)
    torch.testing.assert_close(result.outputs, model(x))
    assert len(result.report.kernels) > 2 and tensors_in("prefetched", result.report)
    assert result.report.utilisation.dram <= 1


def test_the_first_user_of_an_input_need_not_wait_for_its_copy() -> None:
    x, w = (torch.empty(shape, dtype=torch.bfloat16, device="meta") for shape in ((8, 256, 14, 14), (256, 128, 3, 3)))
    report = togsim.run(lambda x, w: F.conv_transpose2d(x, w, None, 2, 1, 1), x, w, mode="timing").report
    assert [kernel.tensors[0].space for kernel in report.kernels[:4]] == ["dram", *["prefetched"] * 3]


def test_small_copies_do_not_hold_back_a_large_one() -> None:
    with torch.device("meta"):
        model, x = nn.Sequential(*(nn.Linear(128, 128) for _ in range(6))), torch.empty(4096, 128)
        last = torch.empty(128, 8192)
    report = togsim.run(lambda x, last: model(x)[:8] @ last, x, last, mode="timing").report
    assert report.kernels[-1].tensors[1].space == "prefetched"
    assert report.kernels[-1].timing.cycles < last.nbytes / report.target.dram_bytes_per_cycle


def test_a_kernel_that_prefetches_stays_within_the_bandwidth() -> None:
    model, x, _ = BANDED["rows of a matrix"]
    assert_within_bounds(togsim.run(model, x, target=SLOW_DRAM, mode="timing").report)


def test_channels_go_last_between_convolutions() -> None:
    model, x = convolutions(8, 16, 16, 8), normal(1, 8, 7, 7)
    in_dram = without("memory_spaces", "prefetch", target=SMALL)
    chosen, given = (check(model, x, target=each) for each in (in_dram, without("layouts", target=in_dram)))
    assert chosen.kernels[1].mapping["key"] != given.kernels[1].mapping["key"]
    assert chosen.kernels[1].timing.fetched_bytes <= given.kernels[1].timing.fetched_bytes
    assert len(chosen.kernels) == len(given.kernels) == 3


def test_a_copy_that_only_changes_a_layout_is_removed() -> None:
    def heads(x, w):
        return (x @ w).transpose(0, 1).reshape(24, 32) @ w.view(32, 8)

    inputs, copying = (normal(4, 24, 8), normal(4, 8, 8)), without("layouts", "fusion")
    chosen, given = (check(heads, *inputs, target=each) for each in (without("fusion"), copying))
    assert len(chosen.kernels) < len(given.kernels)


def test_weights_are_packed_and_the_callers_copy_is_left_alone() -> None:
    model, x = mlp(200, 43), normal(20, 200)
    before = model[0].weight.clone()
    report = check(model, x)
    assert len(packed(report.kernels)) == 1 and torch.equal(model[0].weight, before)
    assert not packed(check(model, x, target=without("weight_packing")).kernels)
    assert not packed(check(F.linear, x, before).kernels), "an input is no weight"


def test_a_weight_with_two_kinds_of_use_is_not_packed() -> None:
    class Tied(nn.Linear):
        def forward(self, x):
            return F.linear(x, self.weight).relu() @ self.weight

    assert not packed(check(seeded(Tied(200, 43, bias=False)), normal(20, 200)).kernels)


def test_weights_that_a_training_step_updated_are_not_packed() -> None:
    model, x = mlp(200, 43).requires_grad_(True), normal(20, 200)
    compiled, optimizer = torch.compile(model, backend="togsim"), torch.optim.SGD(model.parameters(), lr=0.01)
    with togsim.Simulator(TIGHT) as sim:
        with torch.no_grad():
            before = compiled(x)
        inference = len(sim.report.kernels)
        compiled(x).sum().backward()
        optimizer.step()
        with torch.no_grad():
            after = compiled(x)
    torch.testing.assert_close(after, model(x), rtol=1e-4, atol=1e-4)
    assert not torch.allclose(before, after)
    assert packed(sim.report.kernels[:inference]) and not packed(sim.report.kernels[inference:])


@pytest.mark.parametrize("cores", [1, 2])
def test_later_weights_arrive_during_earlier_kernels(cores: int) -> None:
    target = togsim.load_target(SMALL, {"num_cores": cores, "dram_type": "simple", "dram_latency": 300})
    model, x = mlp(32, 48, 40, 32), normal(96, 32)
    early, late = (check(model, x, target=each) for each in (target, without("prefetch", target=target)))
    assert len(tensors_in("prefetched", early)) >= 2 and not tensors_in("prefetched", late)
    assert early.kernels[0].timing.prefetched_bytes > 0 == late.total.prefetched_bytes
    assert "prefetch" in {track.unit for track in early.kernels[0].tracks if len(track.spans)}
    assert early.total.read_bytes <= late.total.read_bytes
    assert early.cycles < late.cycles
    assert_fits(early)


def test_only_the_slice_that_a_kernel_reads_is_prefetched() -> None:
    def layers(x, stacked):
        for number in (5, 2, 7):
            x = (x @ stacked[number]).tanh()
        return x

    target = togsim.load_target(SMALL, {"dram_type": "simple", "dram_latency": 300})
    report = check(layers, normal(96, 32), normal(9, 32, 32) / 6, target=target)
    assert [kernel.tensors[1].space for kernel in report.kernels[1:]] == ["prefetched"] * 2
    assert report.total.read_bytes == (96 + 3 * 32) * 32 * 4


@tl.kernel
def squares(x: tl.Tensor, out: tl.Out):
    for m, n in tl.tiles(x.shape, (16, 16)):
        out[m, n] = x[m, n] * x[m, n]


def test_a_tile_kernel_in_a_model_reads_and_writes_the_scratchpad() -> None:
    square = togsim.custom_op(squares)

    def model(x, w):
        out = torch.empty(37, 24)
        square(x @ w, out)
        return out @ w.T

    by_hand = check(model, normal(37, 20), normal(20, 24), target=SMALL).kernels[1]
    assert by_hand.name.endswith("squares")
    assert [tensor.space for tensor in by_hand.tensors] == ["scratchpad"] * 2
    assert by_hand.timing.write_bytes == 0 < by_hand.timing.on_chip_bytes


@pytest.mark.parametrize("cores", [1, 2])
def test_dynamic_kernels_serve_every_size_wherever_its_tensors_live(cores: int) -> None:
    model, target = mlp(16, 32, 8), togsim.load_target(SMALL, {"num_cores": cores})
    step, kept = torch.compile(model, backend="togsim", dynamic=True), []
    for rows in (9, 2, 33, 5000):
        with togsim.Simulator(target) as sim:
            torch.testing.assert_close(step(normal(rows, 16)), model(normal(rows, 16)), rtol=1e-4, atol=1e-4)
        kept.append(bool(tensors_in("scratchpad", sim.report)))
        assert_fits(sim.report)
    assert kept[:3] == [True] * 3


@pytest.mark.parametrize("switch", ["memory_spaces", "prefetch", "layouts", "weight_packing", "depth_first"])
def test_a_note_names_the_switch_that_is_off(switch: str) -> None:
    (note,) = check(mlp(16, 32, 8), normal(9, 16), target=without(switch)).notes
    assert note.endswith(f"codegen_compiler_optimization leaves them out: {switch}.")


def test_written_mappings_give_the_same_run_again(tmp_path) -> None:
    """The like layers have tensors in different spaces, so one kernel has several entries."""
    model, x = mlp(48, 48, 48, 48, 48), normal(40, 48)
    first = check(model, x, target=SMALL)
    mappings = {kernel.mapping["key"]: kernel.mapping["parameters"] for kernel in first.kernels}
    assert len(mappings) > len({key.partition("@")[0] for key in mappings})
    (tmp_path / "mappings.json").write_text(json.dumps(mappings))
    settings = {"codegen_mapping_strategy": "external", "codegen_external_mapping_file": tmp_path / "mappings.json"}
    again = check(model, x, target=togsim.load_target(SMALL, settings))
    assert {kernel.mapping["chosen_by"] for kernel in again.kernels} == {"external"}
    assert [(k.timing, k.tensors) for k in again.kernels] == [(k.timing, k.tensors) for k in first.kernels]
