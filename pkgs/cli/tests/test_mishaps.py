"""A full disk, Ctrl-C and too little memory end a command with a short message, and spoil nothing."""

import os
import resource
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch

import togsim
import togsim_command
from togsim_command.compile import main
from togsim_executor import host_memory
from togsim_executor.timeline import Timeline
from togsim_toolchain import Cache, write_file

SMALL = "import torch\nmodel, inputs = torch.neg, (torch.ones(300),)"
OUTER_PRODUCT = "import torch\nmodel = lambda x: x[:, None] * x\ninputs = (torch.ones(30_000),)"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def command(source: str, *options: str) -> int:
    Path("model.py").write_text(source)
    return main(["model.py", "--target", "small8", *options])


@contextmanager
def limited(kind: int, amount: int) -> Iterator[None]:
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (amount, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


def test_a_write_that_fails_halfway_leaves_what_was_there() -> None:
    cache = Cache(Path("cache"))
    write_file(Path("report.json"), "old")
    cache.write("key", b"old")
    with limited(resource.RLIMIT_FSIZE, 4096):
        with pytest.raises(togsim.Error, match=r"cannot write report\.json"):
            write_file(Path("report.json"), "new" * 4096)
        with pytest.raises(togsim.Error, match="on a disk with room"):
            cache.write("key", b"new" * 4096)
    assert (Path("report.json").read_text(), cache.read("key")) == ("old", b"old")
    assert sorted(map(str, Path().rglob("*"))) == ["cache", "cache/key", "report.json"]


def test_a_full_disk_is_a_refusal_and_keeps_the_last_report(capsys: pytest.CaptureFixture[str]) -> None:
    assert command(SMALL, "--mode", "timing", "--out", "kept") == 0
    before = {path: path.read_bytes() for path in Path("kept").rglob("*.*")}
    with limited(resource.RLIMIT_FSIZE, 1000):
        status = command(SMALL, "--mode", "timing", "--out", "kept", "--set", "dram_channels=1")
    assert (status, {path: path.read_bytes() for path in Path("kept").rglob("*.*")}) == (2, before)
    assert "Traceback" not in capsys.readouterr().err


def test_ctrl_c_stops_a_simulation_that_would_take_hours(monkeypatch: pytest.MonkeyPatch, capfd) -> None:
    def interrupted_soon(*arguments: object, add=Timeline.add) -> None:
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        add(*arguments)

    monkeypatch.setattr(Timeline, "add", interrupted_soon)
    source = "import torch\nmodel, inputs = torch.neg, (torch.ones(1 << 38, device='meta'),)"
    options = ["--mode", "timing", "--set", "dram_model=exact", "--set", "dram_rows=16777216", "--out", "kept"]
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert command(source, *options) == 130
    finally:
        signal.signal(signal.SIGINT, handler)
    assert capfd.readouterr().err.endswith("interrupted\n")
    assert not Path("kept/report.json").exists()


@pytest.mark.parametrize(("mode", "purpose"), [("both", "eager PyTorch"), ("functional", "model.py:2: computing")])
def test_values_beyond_the_hosts_memory_are_refused(mode: str, purpose: str, monkeypatch, capfd) -> None:
    monkeypatch.setattr(host_memory, "_limits", lambda: [8 << 30, 1 << 30])
    assert command(OUTER_PRODUCT, "--mode", mode) == 2
    error = capfd.readouterr().err
    assert purpose in error and "Building kernels" not in error
    assert "needs 3.4 GiB of the host's memory, and 1.0 GiB is free. Use mode 'timing'" in error


def test_the_hosts_own_limits_are_read() -> None:
    target = togsim.load_target("small8", {"dram_rows": 1 << 24})
    with pytest.raises(togsim.Error, match=r"needs 4,096\.0 GiB of the host's memory"):
        togsim.run(lambda x: x[:, None] * x, torch.ones(1 << 20), target=target)
    with limited(resource.RLIMIT_AS, 1 << 46):
        assert any(1 << 45 < free < 1 << 46 for free in host_memory._limits())


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        (["--version"], 0, "togsim 0."),
        (["--help"], 0, "time a model on a grid"),
        ([], 2, "usage: togsim TOOL"),
        (["swep"], 2, "Did you mean `togsim sweep`?"),
        (["model.py"], 2, "Did you mean `togsim compile model.py`?"),
        (["compile", "missing.py"], 2, "missing.py: no such file"),
    ],
)
def test_the_togsim_command(arguments: list[str], status: int, text: str, capfd: pytest.CaptureFixture[str]) -> None:
    assert togsim_command.main(arguments) == status
    assert text in capfd.readouterr()[status > 0]
