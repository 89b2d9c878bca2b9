"""What needs no model answers without importing PyTorch."""

import subprocess
import sys

SCRIPT = """
import sys
from togsim_command import TOOLS, main

def status(*arguments):
    try:
        return main(arguments)
    except SystemExit as exit:
        return exit.code

for tool in TOOLS:
    assert status(tool, "--help") == 0 and "torch" not in sys.modules, tool
studies = ["sweep", "--grid", "num_cores=1"], ["explore", "--space", "num_cores=1"], ["sensitivity"]
for tool, *rest in (["compile"], ["llm"], ["validate"], ["opt"], *studies):
    assert status(tool, "model.py", "--target", "chip.yml", *rest) == 2 and "torch" not in sys.modules, tool
assert status("opt", "empty.graph") == 0 and status("diff", "chip.yml", "chip.yml") == 2
assert "torch" not in sys.modules
"""


def test_help_opt_diff_and_a_refused_hardware_file(tmp_path):
    (tmp_path / "chip.yml").write_text("vpu_num_lanes: 3\n")
    (tmp_path / "empty.graph").write_text("def main():\n    buffers['x'] = Buffer(f32, 4)\n    inputs = ['x']\n")
    result = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("chip.yml:1: vpu_num_lanes") == 7
