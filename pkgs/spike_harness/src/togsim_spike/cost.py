"""The cycles of compute tiles, from their machine code under the target's pipeline."""

import ctypes
from collections.abc import Sequence

from togsim_spike import native
from togsim_spike.executable import Executable
from togsim_target import ArrayPort, ArrayTraffic, Error, Target, TileCost


def cost_tiles(target: Target, executable: Executable, symbols: Sequence[str]) -> tuple[TileCost, ...]:
    """The cost of each function, called with every argument zero on an idle pipeline."""
    if not symbols:
        return ()
    entries = (ctypes.c_uint64 * len(symbols))(*map(executable.address_of, symbols))
    settings, failure = native.settings_of(target), native.Failure()
    costs: list[TileCost] = []

    def record(cycles: int, traffic: Sequence[native.Traffic], count: int) -> None:
        runs = (
            ArrayTraffic(ArrayPort(run.port), run.array, run.slot, run.rows, run.first_cycle, run.last_cycle)
            for run in traffic[:count]
        )
        costs.append(TileCost(cycles, tuple(runs)))

    status = native.library().togsim_spike_cost(
        settings, len(settings), executable._image, entries, len(entries), native.ReportCost(record), failure
    )
    if status == native.Status.INDEX_TRAP:
        raise Error(f"Tile {symbols[len(costs)]} cannot be costed: it fails an index check when its data is all zero.")
    if status == native.Status.FAULT:
        raise Error(f"Tile {symbols[len(costs)]} cannot be costed: {executable._describe(failure)}")
    return tuple(costs)
