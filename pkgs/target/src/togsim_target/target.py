"""A target: a chip, the compiler's options and the simulator's, all read from the same flat keys."""

from attrs import frozen

from togsim_target.chip import Chip, Core, UncoreRates
from togsim_target.options import CompilerOptions, SimulatorOptions


@frozen(kw_only=True, slots=False, cache_hash=True)
class CompilerTarget(CompilerOptions, UncoreRates, Core):
    """All that the graph passes and the tile search may read."""


@frozen(kw_only=True, slots=False, cache_hash=True)
class Target(SimulatorOptions, CompilerTarget, Chip):
    """Every setting, resolved and checked. Get one from `load_target`.

    It serves wherever one of its parts is wanted, and `target.only(Chip)` gives such a part alone.
    """

    name: str
    plugins: tuple[str, ...] = ()
