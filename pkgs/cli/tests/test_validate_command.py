"""The `validate` command, on a table made up here."""

import csv
from pathlib import Path

import torch

import togsim
from togsim_command.validate import main

TABLE = "op,workload,M,K,N,rows,cols,cycles\ngemm,=first,24,16,8,,,1000\nsoftmax,,,,,8,40,500\n"


def test_each_row_takes_the_cycles_of_a_normal_run_under_the_profile(tmp_path, monkeypatch, capfd) -> None:
    monkeypatch.chdir(tmp_path)
    Path("small8.csv").write_text(TABLE)
    assert main(["small8.csv"]) == 0
    target = togsim.load_target("small8", {"codegen_profile": "xla"})
    product = togsim.run(torch.mm, torch.ones(24, 16), torch.ones(16, 8), target=target).report
    softmax = togsim.run(torch.nn.Softmax(-1), torch.ones(8, 40), target=target).report
    rows = list(csv.DictReader(Path("small8_errors.csv").read_text().splitlines()))
    assert [(row["workload"], int(row["simulated_cycles"])) for row in rows] == [
        ("'=first", product.cycles),
        ("softmax_8x40", softmax.cycles),
    ]
    assert len(softmax.kernels) == 3
    mean = (abs(product.cycles / 1000 - 1) + abs(softmax.cycles / 500 - 1)) / 2
    assert f"All: mean absolute error {mean:.1%}" in capfd.readouterr().out
    assert Path("small8_errors.png").read_bytes().startswith(b"\x89PNG")
