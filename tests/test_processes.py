"""Nothing that differs between processes reaches a cycle count."""

import json
import os
import subprocess
import sys
from pathlib import Path

MODEL = """
import torch
layers = torch.nn.Conv2d(3, 10, 3), torch.nn.Linear(15, 30), torch.nn.LayerNorm(30)
inputs = torch.randn(2, 3, 17, 17), torch.randint(10, (23,))
def model(x, rows):
    return layers[2](layers[1](layers[0](x).relu())).softmax(-1)[:, rows]
"""


def test_five_processes_give_the_same_cycles(tmp_path: Path) -> None:
    (tmp_path / "model.py").write_text(MODEL)
    program = [sys.executable, "-c", "import sys, togsim_command; sys.exit(togsim_command.main())"]
    options = ["compile", "model.py", "--target=small8", "--set=num_cores=2", "--mode=timing", "--json"]
    reports = [
        json.loads(
            subprocess.check_output(
                program + options,
                cwd=tmp_path,
                env=os.environ | {"PYTHONHASHSEED": str(seed), "TOGSIM_CACHE_DIR": str(tmp_path / f"cache{seed}")},
            )
        )
        for seed in range(5)
    ]
    assert all(report["kernels_compiled"] > 0 for report in reports)
    assert all(report["kernels"] == reports[0]["kernels"] for report in reports)
