"""The cycles of compute tiles and the scalar code between them, from the machine code and the target's pipeline."""

from collections.abc import Iterator, Sequence

from togsim_isa_gemmini import AddedInstruction
from togsim_spike import _spike
from togsim_spike.array_traffic import macs_of, traffic_of
from togsim_spike.executable import Executable
from togsim_spike.settings import native_settings
from togsim_target import Error, Pipeline, TileCost

# The engine takes a longer kernel's later events to cost what these did.
_MOST_EVENTS = 1024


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
    return tuple(
        TileCost(
            cost.cycles,
            traffic_of(runs, target),
            (*_events(cost.events, added), *macs_of(runs, target).items()),
            tuple(cost.causes.items()),
        )
        for cost in (_cost_tile(coster, executable, symbol) for symbol in symbols)
        for runs in [cost.traffic]
    )


def cost_scalar_code(
    target: Pipeline, executable: Executable, tiles: Sequence[str], arguments: Sequence[int]
) -> tuple[int, ...]:
    """Returns the cycles of the kernel's own code before each of its first transfers and calls of `tiles`."""
    coster, entries = _spike.TileCoster(native_settings(target, ())), [executable.address_of(each) for each in tiles]
    words = [argument % (1 << 64) for argument in arguments]
    try:
        return tuple(
            coster.scalar_cycles(executable._image, executable.address_of("kernel"), words, entries, _MOST_EVENTS)
        )
    except _spike.Fault as fault:
        raise Error(
            f"A kernel's scalar code cannot be costed: {executable._describe_fault(fault, coster.pc)}"
        ) from None


def _cost_tile(coster: _spike.TileCoster, executable: Executable, symbol: str) -> _spike.TileCost:
    try:
        return coster.cost(executable._image, executable.address_of(symbol))
    except _spike.IndexTrap:
        raise Error(f"Tile {symbol} cannot be costed: it fails an index check when its data is all zero.") from None
    except _spike.Fault as fault:
        raise Error(f"Tile {symbol} cannot be costed: {executable._describe_fault(fault, coster.pc)}") from None


def _events(events: _spike.TileEvents, added: Sequence[AddedInstruction]) -> Iterator[tuple[str, int]]:
    yield "instruction", events.instructions
    yield "register_byte", events.register_bytes
    yield "scratchpad_byte", events.scratchpad_bytes
    yield "array_weight_byte", events.weight_bytes
    for (unit, is_float, bits), elements in events.vector_elements.items():
        yield f"vector_{unit}_{'float' if is_float else 'int'}{bits}", elements
    for number, elements in events.added_elements.items():
        yield f"plugin_{added[number].name}", elements
