"""Sweeps in one process: their rows, what they do only once, and their refusals."""

from pathlib import Path

import pytest
import torch

import togsim
from togsim import recording
from togsim_executor import compiler


def layer(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return (x @ w).relu().sum(1)


INPUTS = (torch.ones(9, 20), torch.ones(20, 11))


def counted(monkeypatch: pytest.MonkeyPatch, owner: object, name: str) -> list:
    calls, function = [], getattr(owner, name)

    def spy(*arguments):
        calls.append(arguments)
        return function(*arguments)

    monkeypatch.setattr(owner, name, spy)
    return calls


def test_each_point_is_a_run_and_the_model_is_captured_once(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TOGSIM_CACHE_DIR", str(tmp_path))
    captures, lowerings = counted(monkeypatch, recording, "call_captured"), counted(monkeypatch, compiler, "optimise")
    grid = {"dram_channels": [1, 0, 16], "vpu_num_lanes": [8, 32]}
    rows = togsim.sweep(layer, INPUTS, target="small8", grid=grid, workers=0)
    assert (len(captures), len(lowerings)) == (1, 4)

    points = [{"dram_channels": channels, "vpu_num_lanes": lanes} for channels in (1, 0, 16) for lanes in (8, 32)]
    for point, row in zip(points, rows, strict=True):
        if point["dram_channels"]:
            target = togsim.load_target("small8", point)
            report = togsim.run(layer, *INPUTS, target=target, mode="timing").report
            assert row == point | {"cycles": report.cycles, "energy_j": report.energy.total_j}
        else:
            assert row == point | {"error": "small8 with overrides: dram_channels is 0, but must be from 1 to 1024"}
    assert rows[0]["cycles"] > rows[4]["cycles"]


def test_saved_points_belong_to_the_indices_that_they_were_timed_with() -> None:
    table = torch.ones(4096, 8)
    for indices in (torch.arange(64), torch.arange(64) * 64):
        inputs = (table, indices)
        (row,) = togsim.sweep(torch.embedding, inputs, target="small8", grid={})
        assert row["cycles"] == togsim.run(torch.embedding, *inputs, target="small8", mode="timing").report.cycles


def test_local_workers_give_the_rows_of_one_process(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    options = {"target": "small8", "grid": {"dram_channels": [2, 4], "dram_rows": [1, 4096]}, "details": True}
    inputs = (torch.ones(1, 1 << 16), torch.tensor([0, 0]))

    def model(x: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return x[rows] * torch.tensor([[2.0], [3.0]])

    here = togsim.sweep(model, inputs, workers=0, **options)
    monkeypatch.setenv("TOGSIM_CACHE_DIR", str(tmp_path))
    assert togsim.sweep(model, inputs, workers=1, **options) == here
    assert ["raise dram_rows" in row.get("error", "") for row in here] == [True, False, True, False]


def test_several_models_on_listed_points_and_keys_that_move_together() -> None:
    models = {"layer": (layer, INPUTS), "again": (layer, INPUTS)}
    grid = {("dram_channels", "icnt_injection_ports_per_core"): [(1, 2), 16]}
    rows = togsim.sweep(models, target="small8", grid=grid, points=[{"process_nm": 7}, {}], workers=0)
    assert [tuple(row.values())[:4] for row in rows] == [
        (name, nm, *step) for name in models for nm in (7, 16) for step in ((1, 2), (16, 16))
    ]
    assert rows[0]["cycles"] == rows[2]["cycles"] > rows[1]["cycles"] and rows[0]["energy_j"] < rows[2]["energy_j"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"dram_chanels": [8]}}, "Did you mean dram_channels?"),
        ({"grid": {"dram_channels": 8}}, "dram_channels must be a list"),
        ({"grid": {"dram_channels": []}}, "at least one value"),
        ({"grid": {"dram_rows": range(10**9), "sa_rows": [1, 2]}}, "2,000,000,000 points, .* at most 100,000"),
        ({"grid": {("sa_rows", "sa_cols"): [(1, 2, 3)]}}, "each step needs 2 values or one"),
        ({"grid": {"sa_rows": [1]}, "points": [{"sa_rows": 2}]}, "sa_rows is given twice"),
        ({"points": {"sa_rows": [1]}}, "points must be a list"),
        ({"grid": {}, "workers": -1}, "must be a count"),
        ({"grid": {}, "workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "a scheduler has its own workers"),
    ],
)
def test_refusals(options: dict, message: str) -> None:
    with pytest.raises(togsim.Error, match=message):
        togsim.sweep(layer, INPUTS, **options)
