"""Times one model or several on each point of a grid."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

from togsim_sweep.grid import Grid, Settings, require_few_points
from togsim_sweep.timer import RecordingFor, Timer
from togsim_target import Error, Target, Variants, load_variants

type Row = dict[str, Any]
type Progress = Callable[[int, int], None]


class Sweep:
    """A grid of overrides of a base target, and where its points run: on local `workers`, or on a Dask `scheduler`."""

    def __init__(self, base: Target | Variants, grid: Grid, workers: int | None, scheduler: str | None) -> None:
        require_few_points(grid.size)
        self._grid = grid
        self._timer = Timer(load_variants(base) if isinstance(base, Target) else base, workers, scheduler)

    def rows(
        self, models: RecordingFor | Mapping[str, RecordingFor], progress: Progress = lambda done, total: None
    ) -> list[Row]:
        """Models that have names come one after another, and each row says whose it is."""
        named = (
            [({"model": name}, each) for name, each in models.items()]
            if isinstance(models, Mapping)
            else [({}, models)]
        )
        require_few_points(total := len(named) * self._grid.size)
        points = list(product(named, self._grid))
        with self._timer:
            figures = self._timer.figures(
                ((model, settings) for (_, model), settings in points), lambda done: progress(done, total)
            )
        return [
            {**label, **self._shown(settings), **own}
            for ((label, _), settings), own in zip(points, figures, strict=True)
        ]

    def _shown(self, settings: Settings) -> Settings:
        """A setting that the point leaves out has the value that its target ends up with."""
        if len(settings) == len(self._grid.keys):
            return settings
        try:
            resolved = self._timer.variants(settings).to_dict()
        except Error:
            resolved = dict.fromkeys(self._grid.keys, "")
        return {key: settings.get(key, resolved[key]) for key in self._grid.keys}
