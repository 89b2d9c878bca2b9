"""Chooses the points of a search, with Optuna's tree-structured Parzen estimator."""

import math
import random
from collections.abc import Sequence

import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.trial import TrialState

from togsim_sweep.goals import Goals
from togsim_sweep.grid import Axis, Grid, Settings
from togsim_sweep.point import Figures

# So many points are drawn at random before the estimator has enough to go on.
_RANDOM_TRIALS = 16
# The estimator takes the best of so many draws. Its default of 24 crowds the trials into one part of the front.
_CANDIDATES = 8
# A point that cannot run ranks behind every one that only breaks a limit.
_IMPOSSIBLE = 1e100

type _Steps = tuple[int, ...]


class Sampler:
    """It never gives a point twice. `tell` takes the figures of all points that were asked for since the last."""

    def __init__(self, space: Grid, goals: Goals, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._space, self._goals = Grid(tuple(map(_in_order, space.axes))), goals
        self._distributions = {
            str(number): IntDistribution(0, len(axis.steps) - 1)
            if _is_numeric(axis)
            else CategoricalDistribution(range(len(axis.steps)))
            for number, axis in enumerate(space.axes)
        }
        estimator = optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=_RANDOM_TRIALS, n_ei_candidates=_CANDIDATES, multivariate=True
        )
        self._study = optuna.create_study(directions=["minimize"] * len(goals.objectives), sampler=estimator)
        self._random = random.Random(seed)
        self._seen: set[_Steps] = set()
        self._asked: list[optuna.Trial] = []

    def ask(self) -> Settings:
        trial = self._study.ask(self._distributions)
        steps = tuple(trial.params[name] for name in self._distributions)
        if steps in self._seen:
            # The estimator keeps returning to good points, and their neighbours are the next best guess.
            self._study.tell(trial, state=TrialState.FAIL)
            steps = self._unseen_near(steps)
            self._study.enqueue_trial(dict(zip(self._distributions, steps, strict=True)))
            trial = self._study.ask(self._distributions)
        self._seen.add(steps)
        self._asked.append(trial)
        return self._space.point(steps)

    def tell(self, figures: Sequence[Figures]) -> None:
        for trial, own in zip(self._asked, figures, strict=True):
            failed = "error" in own
            trial.set_constraint(
                "limits", _IMPOSSIBLE if failed else sum(each.excess(own) for each in self._goals.limits)
            )
            self._study.tell(trial, [math.inf] * len(self._goals.objectives) if failed else self._goals.costs(own))
        self._asked = []

    def _unseen_near(self, start: _Steps) -> _Steps:
        """The end of a random walk, a step along one axis at a time."""
        steps = list(start)
        while tuple(steps) in self._seen:
            number = self._random.randrange(len(steps))
            axis = self._space.axes[number]
            if _is_numeric(axis):
                steps[number] = min(max(steps[number] + self._random.choice((-1, 1)), 0), len(axis.steps) - 1)
            else:
                steps[number] = self._random.randrange(len(axis.steps))
        return tuple(steps)


def _is_numeric(axis: Axis) -> bool:
    return all(type(value) in (int, float) for step in axis.steps for value in step.values())


def _in_order(axis: Axis) -> Axis:
    """Neighbours on an axis of numbers should be alike."""
    return Axis(axis.keys, sorted(axis.steps, key=lambda step: list(step.values()))) if _is_numeric(axis) else axis
