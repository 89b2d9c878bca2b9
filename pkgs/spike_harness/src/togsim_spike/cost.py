"""The cycles of compute tiles, from their machine code under the target's pipeline."""

import ctypes
from collections.abc import Sequence

from togsim_isa_gemmini import AddedInstruction
from togsim_spike import native
from togsim_spike.executable import Executable
from togsim_target import ArrayPort, ArrayTraffic, Error, Target, TileCost


def cost_tiles(
    target: Target, executable: Executable, symbols: Sequence[str], added: Sequence[AddedInstruction] = ()
) -> tuple[TileCost, ...]:
    """The cost of each function, called with every argument zero on an idle pipeline."""
    if not symbols:
        return ()
    entries = (ctypes.c_uint64 * len(symbols))(*map(executable.address_of, symbols))
    settings, costs, failure = native.settings_of(target, added), (native.Cost * len(symbols))(), native.Failure()
    status = native.library().togsim_spike_cost(
        settings, len(settings), executable._image, entries, len(entries), costs, failure
    )
    if status != native.Status.DONE:
        # A tile that was costed took at least the cycle of its return.
        symbol = next(symbol for symbol, cost in zip(symbols, costs, strict=True) if cost.cycles == 0)
        trapped = status == native.Status.INDEX_TRAP
        cause = "it fails an index check when its data is all zero." if trapped else executable._describe(failure)
        raise Error(f"Tile {symbol} cannot be costed: {cause}")
    return tuple(TileCost(cost.cycles, tuple(map(_traffic, cost.traffic[: cost.traffic_count]))) for cost in costs)


def _traffic(run: native.Traffic) -> ArrayTraffic:
    return ArrayTraffic(ArrayPort(run.port), run.array, run.slot, run.rows, run.first_cycle, run.last_cycle)
