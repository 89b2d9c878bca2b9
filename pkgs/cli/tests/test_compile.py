"""The command line: what it prints and keeps, and its exit statuses."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from togsim_command.compile import main
from togsim_graph_ir import parse_graph

MODEL = """
import torch
print("a model may print")
model = lambda a, b: (a @ b).relu()
inputs = (torch.randn(9, 20), torch.randn(20, 11))
"""

KERNEL_BENCH = """
import torch
class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(width, 11), torch.nn.Dropout())
    def forward(self, x):
        return self.layers(x)
def get_inputs():
    return [torch.randn(9, 20)]
def get_init_inputs():
    return [20]
"""

# Eager PyTorch and the captured graph disagree, as they would if the compiler were wrong.
TWO_FACED = """
import torch
model = lambda x: x + (2 if torch.compiler.is_compiling() else 1)
inputs = (torch.zeros(5),)
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def command(source: str, *options: str) -> int:
    Path("model.py").write_text(source)
    return main(["model.py", "--target", "small8", *options])


def test_the_terminal_shows_progress_kernels_totals_and_the_check(capfd: pytest.CaptureFixture[str]) -> None:
    assert command(MODEL) == 0
    out, err = capfd.readouterr()
    assert "Building kernels" in err
    for text in ("model.py:4", "Total time", "of peak in useful MACs", "matches eager PyTorch"):
        assert text in out


def test_a_second_model_file_has_globals_of_its_own() -> None:
    source = """
import torch
{name} = {scale}
class Scaled(torch.nn.Module):
    def forward(self, x):
        return x * {name}
model, inputs = torch.nn.Sequential(Scaled()), (torch.ones(4),)
"""
    for name, scale in (("FIRST", 2), ("SECOND", 3)):
        assert command(source.format(name=name, scale=scale)) == 0


@pytest.mark.parametrize("source", [MODEL, KERNEL_BENCH], ids=["model and inputs", "KernelBench"])
def test_json_is_all_of_standard_output(source: str, capfd: pytest.CaptureFixture[str]) -> None:
    assert command(source, "--json", "--set", "core_freq_mhz=500", "--out", "kept") == 0
    report = json.loads(capfd.readouterr().out)
    assert (report["macs"], report["time_ns"]) == (9 * 20 * 11, 2 * report["cycles"])
    assert report == json.loads(Path("kept/report.json").read_text())


def test_out_keeps_each_kernels_ir_assembly_and_elf() -> None:
    assert command(MODEL, "--mode", "compile", "--out", "kept") == 0
    kernel = min(Path("kept/kernels").iterdir())
    assert "togsim.transfer" in (kernel / "kernel.mlir").read_text()
    assert all(word in (kernel / "kernel.s").read_text() for word in ("sf.vc", "fill"))
    assert (kernel / "kernel.elf").read_bytes().startswith(b"\x7fELF")


def test_out_keeps_the_graph_at_each_stage() -> None:
    assert command(MODEL, "--mode", "compile", "--out", "kept") == 0
    stages = [Path(f"kept/graphs/000/{stage}.graph").read_text() for stage in ("imported", "optimised", "planned")]
    imported, optimised, planned = map(parse_graph, stages)
    assert [len(graph.steps) for graph in (imported, optimised, planned)] == [2, 1, 1]
    assert planned.launches[0].name == min(Path("kept/kernels").iterdir()).name.removeprefix("000_")


def test_another_process_finds_the_graph_and_never_imports_inductors_lowerings(capfd) -> None:
    assert command(MODEL, "--mode=timing", "--json") == 0
    program = "import sys, togsim_command; togsim_command.main(); assert 'torch._inductor.graph' not in sys.modules"
    arguments = ["compile", "model.py", "--target=small8", "--mode=timing", "--json"]
    again = subprocess.check_output([sys.executable, "-c", program, *arguments])
    assert json.loads(again)["kernels"] == json.loads(capfd.readouterr().out)["kernels"]


def test_a_model_may_update_its_input_and_import_a_neighbour() -> None:
    Path("neighbour.py").write_text("def bump(x):\n    x.add_(1)\n")
    assert command("import torch\nfrom neighbour import bump as model\ninputs = (torch.randn(5),)") == 0


def test_wrong_values_give_status_1(capfd: pytest.CaptureFixture[str]) -> None:
    assert command(TWO_FACED) == 1
    assert "FAILED: output differs from eager PyTorch: 5 of 5 elements differ" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("model = (", [], "model.py:1: SyntaxError"),
        ("\nimport no_such_module", [], "model.py:2: ModuleNotFoundError"),
        ("raise SystemExit(0)", [], "model.py:1: SystemExit"),
        ("model = abs", [], "must define `model` and `inputs`"),
        ("model, inputs = 3, ()", [], "`model` must be a module instance or a function"),
        ("import torch\nmodel, inputs = abs, torch.ones(3)", [], "the inputs must be a tuple"),
        ("import torch\nmodel = lambda x: x @ x\ninputs = (torch.ones(3, 4),)", [], "model.py:2: RuntimeError"),
        ("import torch\nmodel, inputs = abs, (torch.ones(3, device='meta'),)", [], "Use --mode timing"),
        (MODEL, ["--set", "vpu_lanes=8"], "vpu_num_lanes"),
        (MODEL, ["--target", "missing.yml"], "'missing.yml' is no file"),
        (MODEL, ["--out", "model.py"], "--out model.py: cannot write"),
    ],
)
def test_refusals_give_status_2(
    source: str, options: list[str], message: str, capfd: pytest.CaptureFixture[str]
) -> None:
    assert command(source, *options) == 2
    out, err = capfd.readouterr()
    assert message in err
    assert not out and "Traceback" not in err


def test_a_missing_file_is_refused(capfd: pytest.CaptureFixture[str]) -> None:
    assert main(["missing.py"]) == 2
    assert "missing.py: no such file" in capfd.readouterr().err


def test_concurrent_processes_share_a_cold_cache_and_agree(tmp_path: Path) -> None:
    Path("model.py").write_text(MODEL)
    program = [sys.executable, "-c", "import sys, togsim_command; sys.exit(togsim_command.main())", "compile"]
    processes = [
        subprocess.Popen(
            [*program, "model.py", "--json"],
            env=os.environ | {"TOGSIM_CACHE_DIR": str(tmp_path / "cache"), "PYTHONHASHSEED": seed},
            stdout=subprocess.PIPE,
        )
        for seed in ("1", "2")
    ]
    first, second = (json.loads(process.communicate()[0]) for process in processes)
    assert [process.returncode for process in processes] == [0, 0]
    assert first["kernels"] == second["kernels"]
