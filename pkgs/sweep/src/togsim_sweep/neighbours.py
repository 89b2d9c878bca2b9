"""Picks the neighbours of a Pareto front that are likely to improve it."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from togsim_sweep.goals import Goals
from togsim_sweep.point import Figures

type Steps = tuple[int, ...]
type _Matrix = NDArray[np.float64]

# A fit takes the cube of its points' number in time, so a long search uses only its front and its latest trials.
_MOST_FITTED = 400
# Of the Gaussian process: how far apart points are still alike, as a share of an axis, and the noise of a figure.
_LENGTH_SCALE, _NOISE = 0.7, 1e-3
_LEAST_FIGURE = 1e-30


@frozen
class Lattice:
    """The `sizes` of a space's axes. On one that is not `ordered`, every step is next to every other."""

    sizes: tuple[int, ...]
    ordered: tuple[bool, ...]

    def around(self, steps: Steps) -> Iterator[Steps]:
        for axis, (at, size, ordered) in enumerate(zip(steps, self.sizes, self.ordered, strict=True)):
            for other in (at - 1, at + 1) if ordered else range(size):
                if other != at and 0 <= other < size:
                    yield (*steps[:axis], other, *steps[axis + 1 :])

    def likeness(self, first: Sequence[Steps], second: Sequence[Steps]) -> _Matrix:
        """The Gaussian kernel between each of the first and each of the second."""
        squares = np.zeros((len(first), len(second)))
        for rows, columns, size, ordered in zip(
            np.transpose(first), np.transpose(second), self.sizes, self.ordered, strict=True
        ):
            apart = np.subtract.outer(rows, columns)
            squares += (apart / max(size - 1, 1)) ** 2 if ordered else apart != 0
        return np.exp(-squares / (2 * _LENGTH_SCALE**2))


def promising(
    lattice: Lattice, goals: Goals, known: Mapping[Steps, Figures], seen: Collection[Steps]
) -> Iterator[Steps]:
    """The front's neighbours that are not `seen`, by how far beyond it a fit of the `known` figures puts them.

    The fit and the distances are in logarithms, so that the knee of the front counts as much as its long tails.
    """
    timed = [steps for steps, figures in known.items() if "error" not in figures]
    front = [timed[number] for number in sorted(goals.front([known[steps] for steps in timed]))]
    near = list(
        dict.fromkeys(each for steps in front[-_MOST_FITTED:] for each in lattice.around(steps) if each not in seen)
    )
    if not near:
        return
    names = [*goals.objectives, *(limit.figure for limit in goals.limits)]
    fitted = list(dict.fromkeys([*front[-_MOST_FITTED:], *timed[-_MOST_FITTED:]]))

    def logarithms(points: Sequence[Steps]) -> _Matrix:
        return np.log([[max(known[steps][name], _LEAST_FIGURE) for name in names] for steps in points])

    logs = logarithms(fitted)
    weights = np.linalg.solve(lattice.likeness(fitted, fitted) + _NOISE * np.eye(len(fitted)), logs - logs.mean(axis=0))
    expected = lattice.likeness(near, fitted) @ weights + logs.mean(axis=0)
    signs = np.array([1] * len(goals.minimised) + [-1] * len(goals.maximised))
    costs = expected[:, : len(signs)] * signs
    # A point's lead over another is its largest in any objective, and its lead over a front the least of those.
    leads = np.min([(each - costs).max(axis=1) for each in logarithms(front)[:, : len(signs)] * signs], axis=0)
    leads[[bool(goals.broken(dict(zip(names, np.exp(row), strict=True)))) for row in expected]] = -np.inf
    while leads[best := int(leads.argmax())] > -np.inf:
        if near[best] not in seen:
            yield near[best]
            leads = np.minimum(leads, (costs[best] - costs).max(axis=1))
        leads[best] = -np.inf
