"""Scripts in PyTorchSim's manner, each in a process of its own, and the examples as a step and a .pt2."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).absolute().with_name("user_scripts")
EXAMPLE = Path(__file__).absolute().parents[2] / "examples/gpt_training.py"


def togsim(*arguments, **variables):
    command = [
        sys.executable,
        "-c",
        "import sys, togsim_command; sys.exit(togsim_command.main())",
        *map(str, arguments),
    ]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), **variables}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("name", ["compiled_ops", "encoder_block", "training_loop", "eager_ops"])
def test_a_script_passes_with_no_work_on_the_host(name):
    report = togsim("script", SCRIPTS / f"{name}.py", "--json", TOGSIM_CONFIG="small32")
    assert report["target"]["name"] == "small32" and report["cycles"] > 0 and not report["host_ops"]


def test_two_models_on_two_partitions(tmp_path):
    (chip := tmp_path / "chip.yml").write_text("num_cores: 2\nnum_partition: 2\npartition: {core_0: 0, core_1: 1}\n")
    report = togsim("script", SCRIPTS / "two_partitions.py", "--json", "--", chip)
    first, second, third, _ = report["requests"]
    assert [each["partition"] for each in report["requests"]] == [0, 1, 0, 1] and not report["other_runs"]
    assert second["arrival_ns"] == 500 and second["start_ns"] < first["end_ns"]
    assert third["arrival_ns"] == pytest.approx(max(first["end_ns"], second["end_ns"]))


def test_the_gpt_example_passes_its_check_and_sweeps():
    report = togsim("compile", EXAMPLE, "--json")
    assert report["check"]["passed"]
    assert all(kernel["module"] for kernel in report["kernels"] if kernel["macs"])
    rows = togsim("sweep", EXAMPLE, "--grid", "dram_channels=16,8", "--workers", "0", "--json")
    assert rows[0]["cycles"] == report["cycles"] < rows[1]["cycles"]
    for row in rows:
        assert row["forward_cycles"] + row["backward_cycles"] + row["optimizer_cycles"] == row["cycles"]


def test_an_exported_resnet18_has_the_cycles_of_its_module(tmp_path):
    source = EXAMPLE.with_name("resnet18.py")
    export = "import runpy, sys, torch; x = runpy.run_path(sys.argv[1]); "
    export += "torch.export.save(torch.export.export(x['model'], x['inputs']), sys.argv[2])"
    subprocess.run([sys.executable, "-c", export, source, tmp_path / "model.pt2"], check=True)
    exported, own = (togsim("compile", path, "--json") for path in (tmp_path / "model.pt2", source))
    assert exported["check"]["passed"] and exported["cycles"] == own["cycles"]
