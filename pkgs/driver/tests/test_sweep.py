"""Sweeps in one process: their rows, what they do only once, and their refusals."""

import csv
import json
from pathlib import Path

import pytest
import torch

import togsim
from togsim import recording
from togsim.lowering import Lowerer
from togsim.sweeps import job
from togsim.sweeps.cli import main


def layer(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return (x @ w).relu().sum(1)


INPUTS = (torch.ones(9, 20), torch.ones(20, 11))


def counted(monkeypatch: pytest.MonkeyPatch, owner: object, name: str, stop_at: int = 0) -> list:
    calls, function = [], getattr(owner, name)

    def spy(*arguments):
        calls.append(arguments)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return function(*arguments)

    monkeypatch.setattr(owner, name, spy)
    return calls


def test_each_point_is_a_run_and_only_designs_are_lowered(monkeypatch: pytest.MonkeyPatch) -> None:
    captures, lowerings = counted(monkeypatch, recording, "call_captured"), counted(monkeypatch, Lowerer, "lower")
    grid = {"dram_channels": [1, 0, 16], "vpu_num_lanes": [8, 32]}
    rows = togsim.sweep(layer, INPUTS, target="small8", grid=grid, workers=0)
    assert (len(captures), len(lowerings)) == (1, 2)

    points = [{"dram_channels": channels, "vpu_num_lanes": lanes} for channels in (1, 0, 16) for lanes in (8, 32)]
    for point, row in zip(points, rows, strict=True):
        if point["dram_channels"]:
            target = togsim.load_target("small8", point)
            assert row == point | {"cycles": togsim.run(layer, *INPUTS, target=target, mode="timing").report.cycles}
        else:
            assert row == point | {"error": "small8 with overrides: dram_channels is 0, but must be from 1 to 1024"}
    assert rows[0]["cycles"] > rows[4]["cycles"]


def test_a_stopped_sweep_resumes(monkeypatch: pytest.MonkeyPatch) -> None:
    options = {"target": "small8", "grid": {"dram_cl_clocks": range(20, 25)}, "workers": 0}
    timed = counted(monkeypatch, job.Job, "time", stop_at=4)
    with pytest.raises(KeyboardInterrupt):
        togsim.sweep(layer, INPUTS, **options)
    rows = togsim.sweep(layer, INPUTS, **options)
    assert [target.dram_cl_clocks for _, _, target in timed] == [20, 21, 22, 23, 23, 24]
    assert [row["dram_cl_clocks"] for row in rows if row["cycles"]] == [20, 21, 22, 23, 24]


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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"dram_chanels": [8]}}, "Did you mean dram_channels?"),
        ({"grid": {"dram_channels": 8}}, "dram_channels must be a list"),
        ({"grid": {"dram_channels": []}}, "at least one value"),
        ({"grid": {"dram_rows": range(10**9), "sa_rows": [1, 2]}}, "2,000,000,000 points, .* at most 100,000"),
        ({"grid": {}, "workers": -1}, "must be a count"),
        ({"grid": {}, "workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "a scheduler has its own workers"),
    ],
)
def test_refusals(options: dict, message: str) -> None:
    with pytest.raises(togsim.Error, match=message):
        togsim.sweep(layer, INPUTS, **options)


def test_the_command_keeps_a_table_and_a_plot(tmp_path: Path, capfd: pytest.CaptureFixture[str]) -> None:
    model = tmp_path / "model.py"
    model.write_text("import torch\nmodel, inputs = torch.neg, (torch.ones(300),)")
    grid = ["--grid", "core_freq_mhz=500..1000:500", "--grid", r"name==1+1,$\oops$"]
    assert main([str(model), "--target", "small8", *grid, "--workers", "0", "--json", "--out", str(tmp_path)]) == 0
    rows = json.loads(capfd.readouterr().out)
    assert [row["time_ns"] / row["cycles"] for row in rows] == [2, 2, 1, 1]
    kept = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))
    assert [int(row["cycles"]) for row in kept] == [row["cycles"] for row in rows]
    assert kept[0]["name"] == "'=1+1"
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")
