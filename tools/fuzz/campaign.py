"""Runs a range of seeds, and leaves a model file for each failure."""

import json
import shlex
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tools.fuzz.recipe import PRESET, Recipe, random_recipe, write_program
from tools.fuzz.shrink import shrink
from tools.fuzz.trial import Outcome, Verdict


def run_seeds(seeds: Iterable[int], attempt: Callable[[Recipe], Outcome], out: Path, budget: int) -> Iterator[Verdict]:
    for seed in seeds:
        recipe = random_recipe(seed)
        outcome = attempt(recipe)
        if outcome.verdict.is_failure:
            path = out / f"seed_{seed}.py"
            outcome = _save_smallest(recipe, outcome, attempt, path, budget)
            print(f"{path}: {outcome.verdict}: {outcome.detail.strip().splitlines()[-1]}", flush=True)
        elif outcome.verdict is not Verdict.PASSED:
            print(f"seed {seed}: {outcome.verdict}", flush=True)
        yield outcome.verdict


def _save_smallest(
    recipe: Recipe, outcome: Outcome, attempt: Callable[[Recipe], Outcome], path: Path, budget: int
) -> Outcome:
    failures = [outcome]

    def fails_alike(candidate: Recipe) -> bool:
        latest = attempt(candidate)
        if latest.verdict is outcome.verdict:
            failures.append(latest)
        return latest.verdict is outcome.verdict

    recipe = shrink(recipe, fails_alike, budget)
    command = ["tools/bazel", "run", "//tools:compile", "--", str(path), "--target", PRESET]
    for key, value in recipe.settings:
        command += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    notes = [shlex.join(command), *f"{outcome.verdict}: {failures[-1].detail}".splitlines()]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"# {line}\n" for line in notes) + write_program(recipe).source)
    return failures[-1]
