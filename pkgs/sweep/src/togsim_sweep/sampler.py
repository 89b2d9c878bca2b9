"""Chooses the points of a search, with Optuna's tree-structured Parzen estimator."""

import math
import random
from collections.abc import Iterator, Sequence

import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.trial import TrialState

from togsim_sweep.goals import Goals
from togsim_sweep.grid import Axis, Grid, Settings
from togsim_sweep.neighbours import Lattice, Steps, promising
from togsim_sweep.point import Figures

# So many points are drawn at random before the estimator has enough to go on.
_RANDOM_TRIALS = 16
# A point that cannot run ranks behind every one that only breaks a limit.
_IMPOSSIBLE = 1e100


class Sampler:
    """It never gives a point twice. `tell` takes the figures of all points that were asked for since the last.

    The estimator crowds its trials into one part of the front, so every second point is a neighbour of the front.
    """

    def __init__(self, space: Grid, goals: Goals, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._space, self._goals = Grid(tuple(map(_in_order, space.axes))), goals
        self._lattice = Lattice(tuple(len(axis.steps) for axis in space.axes), tuple(map(_is_numeric, space.axes)))
        self._distributions = {
            str(number): IntDistribution(0, size - 1) if ordered else CategoricalDistribution(range(size))
            for number, (size, ordered) in enumerate(zip(self._lattice.sizes, self._lattice.ordered, strict=True))
        }
        estimator = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True)
        self._study = optuna.create_study(directions=["minimize"] * len(goals.objectives), sampler=estimator)
        self._random = random.Random(seed)
        self._seen: set[Steps] = set()
        self._known: dict[Steps, Figures] = {}
        self._asked: dict[Steps, optuna.Trial] = {}
        self._neighbours: Iterator[Steps] = iter(())

    def ask(self) -> Settings:
        wants_neighbour = len(self._seen) > _RANDOM_TRIALS and len(self._seen) % 2
        steps, trial = self._trial(next(self._neighbours, None) if wants_neighbour else None)
        if steps in self._seen:
            self._study.tell(trial, state=TrialState.FAIL)
            while steps in self._seen:
                steps = self._random.choice(list(self._lattice.around(steps)))
            steps, trial = self._trial(steps)
        self._seen.add(steps)
        self._asked[steps] = trial
        return self._space.point(steps)

    def tell(self, figures: Sequence[Figures]) -> None:
        for (steps, trial), own in zip(self._asked.items(), figures, strict=True):
            failed = "error" in own
            excess = _IMPOSSIBLE if failed else sum(each.excess(own) for each in self._goals.limits)
            trial.set_constraint("limits", excess)
            self._study.tell(trial, [math.inf] * len(self._goals.objectives) if failed else self._goals.costs(own))
            self._known[steps] = own
        self._asked = {}
        self._neighbours = promising(self._lattice, self._goals, self._known, self._seen)

    def _trial(self, steps: Steps | None) -> tuple[Steps, optuna.Trial]:
        """At those steps, or else where the estimator wants it."""
        if steps is not None:
            self._study.enqueue_trial(dict(zip(self._distributions, steps, strict=True)))
        trial = self._study.ask(self._distributions)
        return tuple(trial.params[name] for name in self._distributions), trial


def _is_numeric(axis: Axis) -> bool:
    return all(type(value) in (int, float) for step in axis.steps for value in step.values())


def _in_order(axis: Axis) -> Axis:
    """Neighbours on an axis of numbers should be alike."""
    return Axis(axis.keys, sorted(axis.steps, key=lambda step: list(step.values()))) if _is_numeric(axis) else axis
