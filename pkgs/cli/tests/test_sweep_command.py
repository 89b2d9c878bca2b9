"""The commands `sweep`, `sensitivity` and `explore`."""

import csv
import json
from pathlib import Path

import pytest
import torch

import togsim
import togsim_command
from togsim_command.sweep import main

MODEL = "import torch\nmodel, inputs = torch.neg, (torch.ones(300),)"


def test_the_command_keeps_a_table_and_a_plot(tmp_path: Path, capfd: pytest.CaptureFixture[str]) -> None:
    model = tmp_path / "model.py"
    model.write_text(MODEL)
    grid = ["--grid", "core_freq_mhz=500..1000:500", "--grid", r"name==1+1,$\oops$"]
    assert main([str(model), "--target", "small8", *grid, "--workers", "0", "--json", "--out", str(tmp_path)]) == 0
    rows = json.loads(capfd.readouterr().out)
    assert [row["time_ns"] / row["cycles"] for row in rows] == [2, 2, 1, 1]
    kept = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))
    assert [int(row["cycles"]) for row in kept] == [row["cycles"] for row in rows]
    assert kept[0]["name"] == "'=1+1"
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def rows_of(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for name in ("a.py", "b.py"):
        Path(name).write_text(MODEL)

    def rows_of(command):
        assert togsim_command.main([*command.split(), "--target=small8", "--workers=0", "--json", "--out=kept"]) == 0
        return json.loads(capfd.readouterr().out)

    return rows_of


def test_several_models_listed_points_and_keys_that_move_together(rows_of):
    Path("points.csv").write_text("vpu_num_lanes\n8\n16\n")
    rows = rows_of(
        "sweep a.py b.py --points points.csv --set core_spad_size_kb=256 --grid process_nm,dram_channels=7:2,4"
    )
    assert [tuple(row.values())[:4] for row in rows] == [
        (model, lanes, *step) for model in ("a.py", "b.py") for lanes in (8, 16) for step in ((7, 2), (4, 4))
    ]
    settings = {"vpu_num_lanes": 16, "vpu_spad_size_kb_per_lane": 16, "process_nm": 4, "dram_channels": 4}
    report = togsim.run(torch.neg, torch.ones(300), target=togsim.load_target("small8", settings), mode="timing").report
    assert [rows[-1][key] for key in ("energy_j", "area_mm2", "bound")] == [
        report.energy.total_j,
        report.area_mm2.total,
        report.bound,
    ]


def test_sensitivity_keeps_a_table_and_a_plot(rows_of):
    rows = rows_of("sensitivity a.py")
    kept = list(csv.DictReader(Path("kept/sensitivity.csv").read_text().splitlines()))
    assert [(row["setting"], float(row["speedup"])) for row in kept] == [
        (row["setting"], row["speedup"]) for row in rows
    ]
    assert len(rows) == 15 and Path("kept/sensitivity.png").read_bytes().startswith(b"\x89PNG")


def test_explore_keeps_the_trials_a_page_and_the_hardware_of_the_front(rows_of):
    rows = rows_of(
        "explore a.py --space dram_channels=0,1,2,4,8 --space process_nm=7,16 --trials 9 --limit area_mm2<30"
    )
    assert len(rows) == 9 and any("error" in row for row in rows) and any("breaks" in row for row in rows)
    front = [row for row in csv.DictReader(Path("kept/trials.csv").read_text().splitlines()) if row["file"]]
    assert [int(row["trial"]) for row in front] == [row["trial"] for row in rows if row["pareto"]] != []
    report = togsim.run(torch.neg, torch.ones(300), target=Path("kept", front[0]["file"]), mode="timing").report
    assert (report.cycles, report.energy.total_j) == (int(front[0]["cycles"]), float(front[0]["energy_j"]))
    assert front[0]["file"] in Path("kept/explore.html").read_text()
