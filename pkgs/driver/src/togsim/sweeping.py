"""`togsim.sweep`: captures a model once, and hands the recording to a sweep."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from togsim.api import TargetLike, place_of_caller, require_model
from togsim.recording import record_call
from togsim_sweep import Grid, Row, Sweep
from togsim_target import Error, load_target


def sweep(
    model: Callable[..., Any],
    inputs: Sequence[Any],
    *,
    grid: Mapping[str, Iterable[Any]],
    target: TargetLike = "tpuv3",
    workers: int | None = None,
    scheduler: str | None = None,
    details: bool = False,
    allow_host_ops: bool = False,
) -> list[Row]:
    """Times `model(*inputs)` on the target with each combination of the grid's settings, as `run` would.

    A row has the point's settings, and "cycles" or else "error"; with `details`, its time, traffic and utilisation too.
    Points run on `workers` local processes (0: in this one; by default, one a core), or on the Dask `scheduler` at that
    address. Each is kept in the cache when it arrives, so a sweep that was stopped resumes.
    """
    require_model(model)
    if not isinstance(inputs, tuple | list):
        raise Error(f"the inputs must be a tuple, as in sweep(model, (x,), ...), and are a {type(inputs).__name__}")
    study = Sweep(load_target(target), Grid.checked(grid), workers, scheduler)
    rows = study.rows(record_call(model, inputs, place_of_caller(), allow_host_ops))
    wanted = {*grid, "cycles", "error", "host_ops", "notes"}
    return rows if details else [{key: value for key, value in row.items() if key in wanted} for row in rows]
