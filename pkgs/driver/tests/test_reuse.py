"""Calls that come from the cache, and layers that are written out from others, are what a full capture gives."""

import functools
import itertools
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
import torch
from torch import nn

import togsim
from togsim import recording
from togsim.cli import main
from togsim.reuse import steady
from togsim.reuse.rehearsal import rehearse

SOURCE = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return (x * SCALE).relu() + self.bias
model = Model()
model.bias = torch.ones(1)
SCALE = 2
"""


@pytest.fixture
def captures(monkeypatch: pytest.MonkeyPatch) -> list:
    calls, capture = [], recording.call_captured
    monkeypatch.setattr(recording, "call_captured", lambda *given: calls.append(given) or capture(*given))
    return calls


def timed(model: Callable, *inputs: object, **settings: object) -> togsim.Report:
    return togsim.run(model, *inputs, target=togsim.load_target("small8", settings), mode="timing").report


def test_the_same_call_is_captured_once_and_any_change_again(tmp_path: Path, captures: list) -> None:
    def call(source: str, x: torch.Tensor, **settings: object) -> togsim.Report:
        (tmp_path / "model.py").write_text(source)
        names = {}
        exec(compile(source, str(tmp_path / "model.py"), "exec"), names)
        return timed(names["model"], x, **settings)

    x = torch.ones(6, 8)
    first, again = call(SOURCE, x), call(SOURCE, x + 1)
    assert (len(captures), again.kernels) == (1, first.kernels)
    assert call(SOURCE, x, dram_channels=1).cycles > first.cycles
    assert len(captures) == 1

    assert "sigmoid" in call(SOURCE.replace("relu", "sigmoid"), x).kernels[0].ops
    assert call("\n" + SOURCE, x).kernels[0].source == "model.py:6"
    assert call(SOURCE.replace("ones(1)", "ones(6, 8)"), x).total.read_bytes > first.total.read_bytes
    call(SOURCE, x.t().contiguous().t())
    call(SOURCE, x, codegen_compiler_optimization="none")
    assert len(captures) == 6


def test_another_process_finds_the_call_and_never_imports_inductor(tmp_path: Path, capfd) -> None:
    (tmp_path / "model.py").write_text(SOURCE + "inputs = (torch.ones(6, 8),)")
    arguments = [str(tmp_path / "model.py"), "--target=small8", "--mode=timing", "--json"]
    assert main(arguments) == 0
    program = "import sys, togsim.cli; togsim.cli.main(sys.argv[1:]); assert 'torch._inductor.ir' not in sys.modules"
    again = subprocess.check_output([sys.executable, "-c", program, *arguments], cwd=tmp_path)
    assert json.loads(again)["kernels"] == json.loads(capfd.readouterr().out)["kernels"]


def test_a_rehearsal_sees_what_no_file_shows() -> None:
    settings = {"scale": 2}

    def model(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return x * (settings["scale"] if torch.compiler.is_dynamo_compiling() else 1) + y

    def steps(*inputs: torch.Tensor) -> tuple:
        rehearsal = rehearse(model, inputs)
        return (*rehearsal.steps, *rehearsal.placement)

    x, y = torch.ones(2, 4)[0], torch.ones(4)
    seen = [steps(x, y), steps(x, x), steps(x, x[:]), steps(x, y.double())]
    assert steps(x.to("meta"), y * 2) == seen[0]
    with torch.autocast("cpu"):
        seen.append(steps(x, y))
    settings["scale"] = 3
    assert len({*seen, steps(x, y)}) == 6


def test_a_model_with_effects_has_them_once_for_each_call() -> None:
    history, x = [], torch.ones(4)

    def model(x: torch.Tensor) -> torch.Tensor:
        history.append(len(history))
        return x + 1

    for _ in range(2):
        timed(model, x)
    assert history == [0, 1]


def test_a_rehearsal_leaves_nothing_behind() -> None:
    counter, mask = itertools.count(), functools.cache(torch.ones)

    class Lazy(nn.Module):
        table = None

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            if self.table is None:
                self.table = torch.ones(4)
            return x.add_(1)

    lazy, x = Lazy(), torch.zeros(4)
    assert rehearse(lambda x: x + next(counter), (x,)) is rehearse(lambda x: x + mask(4), (x,)) is None
    rehearse(lazy, (x,))
    assert (next(counter), mask(4).is_meta, lazy.table, x.sum()) == (0, False, None, 0)


class Block(nn.Module):
    def __init__(self, activation: Callable = torch.relu) -> None:
        super().__init__()
        self.up, self.down, self.activation = nn.Linear(8, 8), nn.Linear(8, 8), activation

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.down(self.activation(self.up(x)))


class Stack(nn.Module):
    """`after(number, x)` runs after each layer, and `end` gets all their results."""

    def __init__(self, blocks: list[Block], after: Callable = lambda _, x: x, end: Callable = lambda xs: xs[-1]):
        super().__init__()
        self.layers, self.after, self.end = nn.ModuleList(blocks), after, end

    def forward(self, x: torch.Tensor) -> object:
        results = []
        for number, layer in enumerate(self.layers):
            x = self.after(number, layer(x))
            results.append(x)
        return self.end(results)


def blocks(count: int = 6) -> list[Block]:
    return [Block() for _ in range(count)]


@pytest.mark.parametrize(
    ("model", "omitted"),
    [
        pytest.param(lambda: Stack(blocks()), 3, id="plain"),
        pytest.param(lambda: Stack(blocks(), end=tuple), 3, id="each result is returned"),
        pytest.param(lambda: Stack([Block(f) for f in (torch.relu, torch.neg) * 4]), 2, id="two kinds alternate"),
    ],
)
def test_layers_that_are_written_out_equal_those_that_are_captured(model: Callable, omitted: int) -> None:
    model, x = model(), torch.ones(4, 8)
    short, whole = timed(model, x), timed(model, x, reuse_layers=False)
    assert short.reused[0].startswith(f"{omitted} of {len(model.layers)} layers were not captured")
    assert (short.kernels, whole.reused) == (whole.kernels, ())


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(lambda: Stack([*blocks(5), Block(torch.neg)]), id="the last differs"),
        pytest.param(lambda: Stack(blocks(), after=lambda n, x: x[:2] if n == 4 else x), id="work after one"),
        pytest.param(lambda: Stack(blocks(), after=lambda n, x: x * n), id="a factor for each"),
        pytest.param(lambda: Stack(blocks(), end=torch.stack), id="all results are joined"),
        pytest.param(lambda: Stack(blocks(), end=lambda xs: xs[-1] + xs[len(xs) // 2]), id="a skip from the middle"),
        pytest.param(lambda: Stack(blocks(1) * 6), id="shared weights"),
    ],
)
def test_layers_that_only_look_alike_are_all_captured(model: Callable) -> None:
    model, inputs = model(), (torch.ones(4, 8),)
    assert recording.shorten(model, inputs, rehearse(model, inputs)) is None


@pytest.mark.parametrize(("target", "copies"), [("tpuv3", True), ("tpuv4", False)])
def test_reuse_changes_the_total_by_under_one_percent(target: str, copies: bool) -> None:
    with torch.device("meta"):
        model, x = nn.Sequential(*(nn.Linear(2048, 2048) for _ in range(12))), torch.ones(24, 2048)
    reused, simulated = (
        togsim.run(model, x, target=togsim.load_target(target, {"reuse_layers": on}), mode="timing").report
        for on in (True, False)
    )
    assert reused.cycles == pytest.approx(simulated.cycles, rel=0.01)
    assert [(k.name, k.module, k.macs) for k in reused.kernels] == [
        (k.name, k.module, k.macs) for k in simulated.kernels
    ]
    assert [k.timing.start_cycle for k in reused.kernels[1:]] == [k.timing.end_cycle for k in reused.kernels[:-1]]
    copied = [kernel for kernel in reused.kernels if kernel.reused_from is not None]
    assert bool(copied) == (f"{len(copied)} kernels were not simulated" in reused.reused[-1]) == copies
    assert all(kernel.timing.cycles == reused.kernels[kernel.reused_from].timing.cycles for kernel in copied)


@pytest.mark.parametrize(
    ("kinds", "runs"),
    [
        ("", []),
        ("abababc", [(0, 7, 1)]),
        ("xababababay", [(0, 1, 1), (1, 2, 4), (9, 2, 1)]),
        ("aaaab" * 5, [(0, 5, 5)]),
    ],
)
def test_runs_of_a_block(kinds: str, runs: list) -> None:
    assert list(steady.blocks(kinds)) == runs


def test_repeats_that_are_short_or_disagree_stand_for_no_others() -> None:
    assert steady.is_settled([100_000, 100_200, 99_900])
    assert not any(map(steady.is_settled, ([10**6] * 2, [1000] * 9, [100_000, 101_000, 99_500])))
