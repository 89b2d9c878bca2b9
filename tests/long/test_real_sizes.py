"""Models of real size, timed without their weights."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import togsim

LLAMA = Path("examples/llama3_8b.json").absolute()
WEIGHT_BYTES = 2 * (8_030_261_248 - 128_256 * 4096)
KV_BYTES_A_TOKEN = 2 * 2 * 32 * 8 * 128
COMMAND = """
import resource, sys, togsim_command
status = togsim_command.main()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
sys.exit(status)
"""


def command(*arguments: object) -> tuple[object, int]:
    """What a tool prints with --json, and its peak memory in bytes."""
    printed = subprocess.check_output([sys.executable, "-c", COMMAND, *map(str, arguments), "--json"], text=True)
    result, _, peak = printed.strip().rpartition("\n")
    return json.loads(result), int(peak)


def test_a_gemm_of_16384_cubed(tmp_path: Path) -> None:
    model = tmp_path / "gemm.py"
    model.write_text("import torch\nmodel, inputs = torch.mm, [torch.empty(16384, 16384, device='meta') for _ in 'ab']")
    report, peak = command("compile", model, "--mode", "timing")
    assert report["macs"] == 16384**3
    assert report["cycles"] >= 16384**3 / togsim.load_target().peak_macs_per_cycle
    assert peak < 2 << 30


def test_llama_never_beats_its_bytes() -> None:
    target = togsim.load_target("tpuv6e")
    (prefill, *steps), peak = command("llm", LLAMA, "--target=tpuv6e", "--prefill=2k", "--decode=256,4k,32k")
    assert prefill["dram_write_bytes"] > 2048 * KV_BYTES_A_TOKEN
    for step in steps:
        needed = WEIGHT_BYTES + step["context"] * KV_BYTES_A_TOKEN
        assert needed <= step["dram_read_bytes"] < 1.02 * needed
        assert KV_BYTES_A_TOKEN < step["dram_write_bytes"] < 0.001 * needed
        assert step["cycles"] >= (step["dram_read_bytes"] + step["dram_write_bytes"]) / target.dram_bytes_per_cycle
    assert peak < 4 << 30


def test_llama_with_and_without_reuse() -> None:
    options = ("llm", LLAMA, "--target=tpuv6e", "--prefill=512", "--decode=8k")
    (reused, _), (simulated, _) = command(*options), command(*options, "--set", "reuse_layers=false")
    assert [row["cycles"] for row in reused] == pytest.approx([row["cycles"] for row in simulated], rel=0.01)
    assert [row["dram_read_bytes"] for row in reused] == [row["dram_read_bytes"] for row in simulated]
