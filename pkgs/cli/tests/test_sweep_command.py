"""The `sweep` command."""

import csv
import json
from pathlib import Path

import pytest

from togsim_command.sweep import main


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
