"""A target: a chip, the compiler's options and the simulator's, all read from the same flat keys."""

import math
from functools import cached_property

from attrs import evolve, field, frozen

from togsim_target.chip import Chip, Core, Technology, UncoreRates
from togsim_target.options import CompilerOptions, SimulatorOptions


@frozen(kw_only=True, slots=False, cache_hash=True)
class CompilerTarget(CompilerOptions, UncoreRates, Core):
    """All that the graph passes and the tile search may read."""

    @cached_property
    def working_set_bytes(self) -> int:
        """The most scratchpad that a kernel's tiles may take, apart from preloaded operands."""
        return min(self.spad_bytes, self.profile.working_set_bytes or self.spad_bytes)


@frozen(kw_only=True, slots=False, cache_hash=True)
class Target(SimulatorOptions, Technology, CompilerTarget, Chip):
    """Every setting, resolved and checked. Get one from `load_target`.

    It serves wherever one of its parts is wanted, and `target.only(Chip)` gives such a part alone.
    """

    name: str
    plugins: tuple[str, ...] = ()
    # What had to be assumed to read another simulator's file. Each report on this target repeats it.
    file_notes: tuple[str, ...] = field(default=(), eq=False)

    @cached_property
    def for_compiler(self) -> CompilerTarget:
        """Its clock is the nearest that is `codegen_freq_mhz` times a power of the square root of 2.

        Tiles are chosen by estimates that are no more exact than that, and nearby clocks then run the same code.
        """
        steps = round(2 * math.log2(self.core_freq_mhz / self.codegen_freq_mhz))
        return evolve(self.only(CompilerTarget), core_freq_mhz=self.codegen_freq_mhz * 2 ** (steps / 2))
