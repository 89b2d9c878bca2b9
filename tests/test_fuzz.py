import re
import shlex
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pytest
import torch
from attrs import evolve

import togsim
from togsim_command import compile as cli
from togsim_report.model import HostSeconds
from tools.fuzz import arithmetic, main
from tools.fuzz.campaign import run_seeds
from tools.fuzz.conditioning import Kind, Unfit, Value, derive
from tools.fuzz.recipe import RULES, random_recipe, write_program
from tools.fuzz.trial import Verdict, attempt


def eager(model: Callable[..., Any], *inputs: torch.Tensor, target: togsim.Target, mode: str) -> togsim.Result:
    """Stands in for the NPU, so that a fault can be planted."""
    report = togsim.Report(
        target=target, mode=mode, cycles=0, kernels=(), kernels_compiled=0, host_seconds=HostSeconds()
    )
    return togsim.Result(model(*inputs), report)


def test_a_short_run_passes(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setenv("TOGSIM_CACHE_DIR", str(tmp_path))
    assert main.main(["--count", "8", "--out", str(tmp_path)]) == 0
    assert capsys.readouterr().out.startswith("8 passed, 0 refused")


def test_programs_are_seeded_and_use_every_rule_and_type() -> None:
    recipes = [random_recipe(seed) for seed in range(150)]
    assert {move.rule for recipe in recipes for move in recipe.moves} == set(RULES)
    assert {recipe.dtype for recipe in recipes} == set(arithmetic.DTYPES)
    assert {recipe.target.lanes for recipe in recipes} == {4, 8, 16, 32, 64, 128}
    assert write_program(random_recipe(7)).source == write_program(recipes[7]).source
    assert {attempt(recipe, eager).verdict for recipe in recipes} == {Verdict.PASSED}


def test_some_programs_are_long_and_branch() -> None:
    networks = [recipe for recipe in map(random_recipe, range(40)) if len(recipe.moves) > 12]
    assert any(recipe.target.num_cores > 1 for recipe in networks)
    sources = [write_program(recipe).source for recipe in networks]
    assert any(source.count(" @ ") + source.count("conv2d") >= 4 for source in sources)
    assert any(max(Counter(re.findall(r"\bv\d+", source)).values()) > 3 for source in sources)


def test_a_planted_fault_is_caught_and_shrunk_to_a_model_file(tmp_path: Path) -> None:
    def faulty(model: Callable[..., Any], *inputs: torch.Tensor, **options: Any) -> togsim.Result:
        """Loses the last element of a program that pads."""
        result = eager(model, *inputs, **options)
        if "pad" not in model.__code__.co_names:
            return result
        outputs = [output.clone(memory_format=torch.contiguous_format) for output in result.outputs]
        outputs[-1].view(-1)[-1] = 0 if outputs[-1].view(-1)[-1] else 1
        return evolve(result, outputs=outputs)

    seed = next(seed for seed in range(100) if write_program(random_recipe(seed)).source.count("v3 = F.pad"))
    assert list(run_seeds([seed], partial(attempt, run=faulty), tmp_path, 200)) == [Verdict.WRONG]
    command, verdict, *lines = (tmp_path / f"seed_{seed}.py").read_text().splitlines()
    assert verdict.startswith("# wrong: in v0, 1 of ")
    assert [line.split("(")[0] for line in lines if line.startswith("    v")] == ["    v0 = F.pad"]
    assert cli.main(shlex.split(command.partition(" -- ")[2])) == 0


@pytest.mark.parametrize(
    ("error", "verdict"),
    [
        (togsim.Error("no lowering"), Verdict.REFUSED),
        (togsim.Error("Raise vpu_spad_size_kb_per_lane."), Verdict.TOO_SMALL),
        (KeyError("buf0"), Verdict.CRASHED),
    ],
)
def test_only_a_shrunken_scratchpad_excuses_a_refusal(error: Exception, verdict: Verdict) -> None:
    def failing(*arguments: Any, **options: Any) -> togsim.Result:
        raise error

    assert attempt(evolve(random_recipe(0), settings=(("vpu_spad_size_kb_per_lane", 4),)), failing).verdict is verdict
    assert attempt(evolve(random_recipe(0), settings=()), failing).verdict.is_failure


def test_ill_conditioned_steps_are_left_out() -> None:
    x = Value("x", torch.tensor([0.25, 1.5, -2.0]))
    assert derive("sum", torch.sum, [x], Kind.POLYNOMIAL).exact
    assert derive("sign", torch.sign, [x], Kind.DECISION).exact
    rounded = derive("exp", torch.exp, [x], Kind.SMOOTH)
    with pytest.raises(Unfit):
        derive("floor", torch.floor, [rounded], Kind.DECISION)
    with pytest.raises(Unfit):
        derive("cancelled", torch.sub, [rounded, derive("again", torch.exp, [x], Kind.SMOOTH)], Kind.POLYNOMIAL)


def test_one_large_element_does_not_excuse_cancellation_in_the_others() -> None:
    x = Value("x", torch.linspace(1, 2, 64).bfloat16())
    large = Value("large", (torch.eye(64)[0] * 1000 + x.tensor / 100).bfloat16())
    exp, again = (derive(name, torch.exp, [x], Kind.SMOOTH) for name in ("exp", "again"))
    with pytest.raises(Unfit):
        derive("cancelled", lambda a, b, c: a - b + c, [exp, again, large], Kind.POLYNOMIAL)
