"""The cycles of compute tiles, from their machine code under the target's pipeline."""

from collections.abc import Sequence

from togsim_isa_gemmini import AddedInstruction
from togsim_spike import _spike
from togsim_spike.executable import Executable
from togsim_spike.settings import native_settings
from togsim_target import ArrayPort, ArrayTraffic, Error, Pipeline, TileCost


def cost_tiles(
    target: Pipeline, executable: Executable, symbols: Sequence[str], added: Sequence[AddedInstruction] = ()
) -> tuple[TileCost, ...]:
    """Returns the cost of each function, called with every argument zero on an idle pipeline."""
    if not symbols:
        return ()
    try:
        coster = _spike.TileCoster(native_settings(target, added))
    except _spike.Fault as fault:
        raise Error(f"Tile {symbols[0]} cannot be costed: {fault}.") from None
    return tuple(_cost_tile(coster, executable, symbol) for symbol in symbols)


def _cost_tile(coster: _spike.TileCoster, executable: Executable, symbol: str) -> TileCost:
    try:
        cost = coster.cost(executable._image, executable.address_of(symbol))
    except _spike.IndexTrap:
        raise Error(f"Tile {symbol} cannot be costed: it fails an index check when its data is all zero.") from None
    except _spike.Fault as fault:
        raise Error(f"Tile {symbol} cannot be costed: {executable._describe_fault(fault, coster.pc)}") from None
    return TileCost(cost.cycles, tuple(map(_traffic, cost.traffic)))


def _traffic(run: _spike.ArrayTraffic) -> ArrayTraffic:
    return ArrayTraffic(ArrayPort(run.port), run.array, run.slot, run.rows, run.first_cycle, run.last_cycle)
