"""`togsim script` runs a file as Python does."""

import json
import sys

import pytest

from togsim_command import main


def script(tmp_path, text, *arguments):
    (tmp_path / "job.py").write_text(text)
    return main(["script", str(tmp_path / "job.py"), *arguments])


def test_arguments_imports_and_output(tmp_path, capfd):
    (tmp_path / "beside_the_script.py").write_text("WORD = 'here'\n")
    text = "import sys, beside_the_script\nprint(__name__, sys.argv[1:], beside_the_script.WORD)\n"
    assert script(tmp_path, text, "--target", "small8", "--", "--json", "--", "a b") == 0
    out = capfd.readouterr().out
    assert out.startswith("__main__ ['--json', '--', 'a b'] here\n") and "Nothing ran on the NPU" in out
    assert "Simulator" not in sys.modules and str(tmp_path) not in sys.path


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("raise SystemExit(7)", 7, ""),
        ("raise SystemExit('why')", 1, "why\n"),
        ("1 / 0", 1, 'Traceback (most recent call last):\n  File "{}", line 1, in <module>\n'),
        ("def", 1, '  File "{}", line 1\n'),
        ("import togsim\ntogsim.load_target('none')", 2, "error: target 'none' is no file"),
        (
            "from Simulator.simulator import *\nwith TOGSimulator('/none/PyTorchSim/chip.yml'): pass",
            2,
            "error: target '/none/PyTorchSim/chip.yml' is no file, and this machine has no such folder. If the path is "
            "another machine's or a container's, put chip.yml in /none/PyTorchSim, or correct the path. PyTorchSim's",
        ),
    ],
)
def test_exit_status(tmp_path, capfd, text, status, message):
    assert script(tmp_path, text) == status
    assert capfd.readouterr().err.startswith(message.format(tmp_path / "job.py"))


TWO_TARGETS = """
import os, torch
from Simulator.simulator import TOGSimulator
os.environ["TOGSIM_CONFIG"] = "small8"
x = torch.ones(3).to(torch.accelerator.current_accelerator())
print(x + 1)
with TOGSimulator(config_path="small32"):
    torch.npu.launch_model(torch.add, x, other=1, stream_index=3, timestamp=1000)
"""


def test_each_target_has_a_report(tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("TOGSIM_CONFIG", "tpuv2")
    assert script(tmp_path, TWO_TARGETS, "--json", "--out", str(tmp_path / "out")) == 0
    out, err = capfd.readouterr()
    report = json.loads(out)
    (other,), (request,) = report["other_runs"], report["requests"]
    assert (report["target"]["name"], other["target"]["name"]) == ("small32", "small8")
    assert (request["stream"], request["arrival_ns"]) == (3, 1000)
    assert "tensor([2., 2., 2.], device='npu:0')" in err
    assert json.loads((tmp_path / "out/other_runs/1/report.json").read_text())["cycles"] == other["cycles"]
