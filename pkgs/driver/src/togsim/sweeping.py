"""`togsim.sweep`: captures each model once, and hands the recordings to a sweep."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from togsim.api import TargetLike, place_of_caller, require_model
from togsim.recording import record_call
from togsim_sweep import Grid, RecordingFor, Row, Sweep, read_points
from togsim_target import Error, load_variants


def sweep(
    model: Callable[..., Any] | Mapping[str, tuple[Callable[..., Any], Sequence[Any]]],
    inputs: Sequence[Any] | None = None,
    *,
    grid: Mapping[Any, Iterable[Any]] | None = None,
    points: str | os.PathLike[str] | Sequence[Mapping[str, Any]] | None = None,
    target: TargetLike = "tpuv3",
    workers: int | None = None,
    scheduler: str | None = None,
    details: bool = False,
    allow_host_ops: bool = False,
) -> list[Row]:
    """Times `model(*inputs)` on the target with each combination of the grid's settings, as `run` would.

    A tuple of settings in the grid moves together. `points` lists more settings, as dicts or in a CSV file, and each is
    crossed with the grid. Several models are given as `{name: (model, inputs)}`, and a row then has a "model".

    A row has the point's settings, and "cycles" and "energy_j" or else "error"; with `details`, its time, power, area,
    bound, traffic and utilisation too. Points run on `workers` local processes (0: in this one; by default, one a
    core), or on the Dask `scheduler` at that address. Each is kept in the cache when it arrives, so a sweep that was
    stopped resumes.
    """
    place = place_of_caller()

    def record(call: object) -> RecordingFor:
        if not isinstance(call, tuple | list) or len(call) != 2 or (isinstance(model, Mapping) and inputs is not None):
            raise Error("several models each bring their inputs, as in sweep({'name': (model, (x,))}, grid=...)")
        require_model(call[0])
        if not isinstance(call[1], tuple | list):
            raise Error(
                f"the inputs must be a tuple, as in sweep(model, (x,), ...), and are a {type(call[1]).__name__}"
            )
        return record_call(call[0], call[1], place, allow_host_ops)

    listed = read_points(Path(points)) if isinstance(points, str | os.PathLike) else points
    checked, variants = Grid.checked({} if grid is None else grid, listed), load_variants(target)
    # A fault of the base would be that of every point.
    variants({})
    study = Sweep(variants, checked, workers, scheduler)
    rows = study.rows(
        {name: record(call) for name, call in model.items()} if isinstance(model, Mapping) else record((model, inputs))
    )
    wanted = {"model", *checked.keys, "cycles", "energy_j", "error", "host_ops", "notes"}
    return rows if details else [{key: value for key, value in row.items() if key in wanted} for row in rows]
