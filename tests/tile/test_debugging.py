"""`--check kernels` and `--sanitize`, against faults that pass plug-ins plant."""

import re
import shlex

import pytest

from togsim_command.compile import main

MODEL = """\
import torch
def model(x, w, rows, totals):
    y = (x @ w).relu()[rows]
    z = torch.cat([y.tanh() * x[:20, :1], y.exp()]) @ w.T
    totals += z.sum(1)
    return z.softmax(1), (rows % 3)[(rows % 3).topk(9).indices]
inputs = (torch.randn(21, 30) / 4, torch.randn(30, 19) / 4, torch.randint(21, (20,)), torch.ones(40))
"""
# Its intermediates have their channels last and stay on chip, and its weights are packed or prefetched.
NETWORK = """\
import torch
from torch import nn
model = nn.Sequential(nn.Conv2d(9, 12, 3), nn.ReLU(), nn.Conv2d(12, 10, 3), nn.MaxPool2d(2), nn.Conv2d(10, 8, 2))
inputs = (torch.randn(2, 9, 10, 12),)
"""
KERNEL = """\
import torch, togsim_tile as tl
@tl.kernel
def model(x: tl.Tensor, out: tl.Out):
    out[:] = (x[:] @ x[:].T).astype(tl.i32) + tl.tanh(x[:, :9])
inputs = (torch.randint(4, (9, 16)).float(), torch.empty(9, 9))
"""
PLUGIN = """\
import togsim
from attrs import evolve
from togsim_ir.operations import attribute, find, read_str
from togsim_ir.transfer import Transfer
from togsim_passes.base import replace_each

@togsim.compiler_pass(before="select_instructions")
def plant(module, target):
"""
WRONG_FUNCTION = """
    for op in find(module.operation, "togsim.special"):
        if read_str(op, "function") == "tanh":
            op.attributes["function"] = attribute("sin")
"""
UNCLEARED_SUMS = """
    find(module.operation, "togsim.compute")[0].erase()
"""
# The memory plan has the input at 0 and the output at 768, so a plain run reads the output and sees nothing amiss.
STRAY_LOAD = """
    for op in replace_each(module, "togsim.transfer"):
        transfer = Transfer.read(op)
        if transfer.walks[0].dram_stride == 16 and transfer.walks[1].extent == 9:
            narrow = transfer.with_walk(0, evolve(transfer.walks[0], dram_stride=9))
            transfer = evolve(narrow, dram_index=transfer.dram_index + 192)
        transfer.emit()
"""
NO_WAITS = """
    for op in find(module.operation, "togsim.wait"):
        op.erase()
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run(model, *flags, fault=None):
        (tmp_path / "m.py").write_text(model)
        (tmp_path / "fault.py").write_text(PLUGIN + (fault or ""))
        status = main(["m.py", "--target", "small8", *flags, *(["--set", "plugins=fault.py"] if fault else [])])
        return status, capfd.readouterr().err

    return run


@pytest.mark.parametrize("model", [MODEL, NETWORK, KERNEL], ids=["model", "network", "kernel"])
def test_right_kernels_pass(command, model):
    status, messages = command(model, "--check", "kernels", "--sanitize")
    assert status == 0, messages
    assert re.search(r"Kernels +passed: the results of [1-9]", messages) and "Sanitizer    passed" in messages


def test_the_first_wrong_kernel_is_named_and_its_file_reproduces_it(command, capfd):
    status, messages = command(MODEL, "--check", "kernels", "--out", "kept here", fault=WRONG_FUNCTION)
    pattern = r"kernel k\d+_\w+ \(.*tanh.*\) is the first that is wrong.* (The first is at \[\d+, \d+\]: it is .*)\n"
    found = re.search(r"FAILED: m.py:[34]: " + pattern, messages)
    assert status == 1 and found, messages
    again = shlex.split(re.search(r"To reproduce it alone: .*? ('kept here.*)", messages)[1])
    assert main(again) == 1
    assert re.search(pattern, capfd.readouterr().err)[1] == found[1]
    assert main([again[0], "--target", "small8", "--check", "kernels"]) == 0


@pytest.mark.parametrize(
    ("flag", "fault", "message"),
    [
        ("--check=kernels", WRONG_FUNCTION, r"is the first that is wrong: .* \[9, 9\] float32 result"),
        (
            "--sanitize",
            UNCLEARED_SUMS,
            "reads scratchpad .* not written, and that reaches 81 elements of its output out",
        ),
        ("--sanitize", STRAY_LOAD, "faults: a DMA load .* is outside every tensor"),
        ("--sanitize", NO_WAITS, r"has a use before its wait: a tile reads spad_tile\d"),
    ],
    ids=["wrong function", "uncleared sums", "stray load", "no waits"],
)
def test_a_planted_fault_is_found(command, flag, fault, message):
    status, messages = command(KERNEL, "--mode", "functional", flag, fault=fault)
    assert status == 1 and re.search(rf"FAILED: m.py:2: kernel model \(model\) {message}", messages), messages
    assert command(KERNEL, "--mode", "functional", fault=fault)[0] == 0


def test_both_need_values(command):
    status, messages = command(KERNEL, "--mode", "timing", "--sanitize")
    assert status == 2 and "use --mode both" in messages
