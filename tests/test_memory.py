"""Gathers are timed by their indices, in every mode, and tensors keep their addresses."""

import pytest
import torch
from support import TIGHT, normal, whole, without
from torch import nn
from torch.nn import functional

import togsim

CACHED = togsim.load_target("small32", {"l2d_type": "datacache", "l2d_config": "S:8:128:8,32,L:T:m:L:L"})


def meta(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to("meta")


def timed(function, *inputs, target=TIGHT) -> togsim.Report:
    return togsim.run(function, *inputs, target=target, mode="timing").report


def timings(report: togsim.Report) -> list:
    return [kernel.timing for kernel in report.kernels]


def test_random_rows_cost_more_than_consecutive_ones_and_need_no_table() -> None:
    table, scattered = torch.empty(1 << 22, 16, device="meta"), whole(0, 1 << 22, 65536)
    ordered, random, unknown = (
        timed(functional.embedding, indices, table, target="tpuv3")
        for indices in (torch.arange(65536), scattered, meta(scattered))
    )
    assert random.cycles >= 1.2 * ordered.cycles
    assert random.total.row_hit_rate < ordered.total.row_hit_rate
    assert unknown.cycles == pytest.approx(random.cycles, rel=0.03)
    assert (random.seeded_indices, unknown.to_dict()["seeded_indices"]) == ([], [unknown.kernels[0].name])


def chained(table, blocks, ids):
    positions = (ids > 3).cumsum(0)
    return table[blocks[positions]] + table[: len(ids)].flip(0).roll(3, 0)


def routed(table, blocks, ids):
    return table[(table[:40] * ids[:, None]).argmax(1) * 20]


def scattered_in_place(table, blocks, ids):
    ids.add_(1)
    return table.index_add_(0, blocks[ids], table[:40].clone()).sum()


@pytest.mark.parametrize("function", [chained, routed, scattered_in_place])
def test_timing_mode_equals_both_and_changes_no_tensor(function) -> None:
    target = togsim.load_target(TIGHT, {"num_cores": 2})
    inputs = normal(500, 24), whole(0, 500, 64), whole(0, 9, 40)
    copies = [tensor.clone() for tensor in inputs]
    report = timed(function, *inputs, target=target)
    assert all(map(torch.equal, inputs, copies))
    assert timings(report) == timings(togsim.run(function, *copies, target=target).report)
    assert not report.seeded_indices
    # Only a route depends on the table.
    weightless = timed(function, meta(inputs[0]), *inputs[1:], target=target)
    assert bool(weightless.seeded_indices) == (function is routed)
    assert function is routed or timings(weightless) == timings(report)


@pytest.mark.parametrize(
    "lookup",
    [
        lambda table, i, j: table[i, j],
        lambda table, i, j: table[i * 8 + 7, j + 1],
        lambda table, i, j: table[i.clamp(0, 4095), j % 8],
    ],
    ids=["two axes", "scaled", "clamped and hashed"],
)
def test_seeded_indices_spread_over_what_the_kernel_accepts(lookup) -> None:
    # The L2 holds the whole table, so DRAM's bytes count the rows that were reached.
    target = togsim.load_target(CACHED, {"l2d_config": "S:64:128:16,32,L:T:m:L:L"})
    indices = torch.empty(2, 512, dtype=torch.int64, device="meta")
    report = timed(lookup, torch.empty(4096, 8, device="meta"), *indices.clone().unbind(), target=target)
    assert report.seeded_indices
    assert 300 <= (report.total.read_bytes - indices.nbytes) / 32 < 512


def test_timing_mode_refuses_a_real_index_that_is_out_of_range() -> None:
    with pytest.raises(togsim.Error, match="index 77 is out of"):
        timed(functional.embedding, torch.tensor([1, 77]), meta(normal(10, 8)))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_indices_from_another_graph_are_unknown_only_if_its_inputs_are(device: str) -> None:
    table, unknown = normal(100, 8).to(device), device == "meta"
    with togsim.Simulator(TIGHT, mode="timing") as sim:
        chosen = torch.compile(lambda x: x.argmax(1), backend="togsim")(table)
        look_up = torch.compile(functional.embedding, backend="togsim")
        for indices in (chosen, chosen.clone(), torch.arange(100)):
            look_up(indices, table)
    assert [kernel.seeded_indices for kernel in sim.report.kernels] == [False, unknown, unknown, False]


@pytest.mark.parametrize("mode", ["both", "timing"])
def test_a_tensor_keeps_its_address_from_graph_to_graph_and_shares_it_with_none(mode: str) -> None:
    x, other = normal(32, 64), normal(32, 64, seed=1)
    with togsim.Simulator(CACHED, mode) as sim:
        double, negate = (torch.compile(f, backend="togsim") for f in (lambda x: x * 2, lambda x: -x))
        y = double(x)
        for tensor in (other, x, y):
            negate(tensor)
    assert [timing.read_bytes for timing in timings(sim.report)] == [x.nbytes, x.nbytes, 0, 0]


def test_naive_write_allocation_reads_the_sectors_that_it_writes() -> None:
    x, naive = normal(32, 64), togsim.load_target(CACHED, {"l2d_config": "S:8:128:8,32,L:T:m:W:L"})
    assert timed(torch.neg, x, target=naive).total.read_bytes == 2 * x.nbytes


class Streamer(nn.Module):
    """Reads its weight, then far more than the L2 holds, and then its weight again."""

    def __init__(self) -> None:
        super().__init__()
        self.small = nn.Linear(64, 64, bias=False)

    def forward(self, x, large):
        return self.small(x + (large * self.small(x)).sum(0))


def test_resident_tensors_are_named_by_pattern_in_runs_and_sweeps() -> None:
    model, inputs = Streamer(), (normal(1, 64), normal(2048, 64))
    unscheduled = without("prefetch", target=CACHED)

    def read_bytes(resident, mode):
        target = togsim.load_target(unscheduled, {"l2d_resident": resident})
        return togsim.run(model, *inputs, target=target, mode=mode).report.total.read_bytes

    plain, kept = read_bytes([], "timing"), read_bytes("small.weight", "timing")
    assert plain - kept == model.small.weight.nbytes
    assert read_bytes(["sm*"], "both") == kept
    grid = {"l2d_resident": ["small", "input0", "smal.weight", "input1"]}
    rows = togsim.sweep(model, inputs, target=unscheduled, grid=grid, workers=0, details=True)
    assert [row["dram_read_bytes"] for row in rows[:2]] == [kept, plain - inputs[0].nbytes]
    assert "no parameter, buffer or input. The nearest are small.weight" in rows[2]["error"]
    assert "enlarge l2d_config" in rows[3]["error"]

    with togsim.Simulator(unscheduled, mode="timing") as sim, torch.no_grad():
        sim.keep_resident(*model.parameters())
        torch.compile(model, backend="togsim")(*inputs)
    assert sim.report.total.read_bytes == kept
