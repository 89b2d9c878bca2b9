"""Searches a space that is too large for a grid, for its Pareto front."""

from collections.abc import Callable, Sequence

from attrs import frozen

from togsim_sweep.goals import Goals
from togsim_sweep.grid import Axis, Grid, Settings
from togsim_sweep.point import Figures
from togsim_sweep.sweep import Progress, Row
from togsim_sweep.timer import RecordingFor, Timer
from togsim_target import Error

MOST_TRIALS = 10_000
_SEEDS = 1 << 32


@frozen
class Exploration:
    """Up to `trials` different points of `space`, of which `batch` are chosen at a time.

    Which they are depends on the seed and on the figures, and not on who times them or how fast. So a search that is
    started again takes the same path, through the points that the cache has.
    """

    space: Grid
    goals: Goals
    trials: int
    seed: int = 0
    batch: int = 8

    def __attrs_post_init__(self) -> None:
        ranges = {
            "trials": (self.trials, 1, MOST_TRIALS),
            "batch": (self.batch, 1, MOST_TRIALS),
            "seed": (self.seed, 0, _SEEDS - 1),
        }
        for name, (value, low, high) in ranges.items():
            if not low <= value <= high:
                raise Error(f"{name} is {value}, but must be from {low} to {high:,}")

    def rows(self, timer: Timer, model: RecordingFor, progress: Progress) -> list[Row]:
        """One for each trial, in order."""
        total, done = min(self.trials, _distinct(self.space).size), 0

        def time(points: Sequence[Settings]) -> list[Figures]:
            nonlocal done
            figures = timer.figures(((model, each) for each in points), lambda count: progress(done + count, total))
            done += len(points)
            return figures

        progress(0, total)
        with timer:
            return self.search(time)

    def search(self, time: Callable[[Sequence[Settings]], list[Figures]]) -> list[Row]:
        """The rows, where `time` gives the figures of some points."""
        space = _distinct(self.space)
        if space.size <= self.trials:
            figures = time(points := list(space))
        else:
            # Only a search should pay for importing Optuna.
            from togsim_sweep.sampler import Sampler

            sampler, points, figures = Sampler(space, self.goals, self.seed), [], []
            while count := min(self.batch, self.trials - len(points)):
                points += (sampler.ask() for _ in range(count))
                figures += time(points[-count:])
                sampler.tell(figures[-count:])
        front = self.goals.front(figures)
        return [
            {"trial": number, **settings, **own, "pareto": number in front, **self._breaks(own)}
            for number, (settings, own) in enumerate(zip(points, figures, strict=True))
        ]

    def _breaks(self, figures: Figures) -> Row:
        broken = [] if "error" in figures else self.goals.broken(figures)
        return {"breaks": broken} if broken else {}


def _distinct(space: Grid) -> Grid:
    """Without the values that are listed twice."""
    return Grid(tuple(Axis(axis.keys, list({repr(step): step for step in axis.steps}.values())) for axis in space.axes))
