"""A target together with the files that it names."""

from collections.abc import Mapping
from typing import Self

from attrs import evolve, frozen

from togsim_codegen import Pins, read_mappings
from togsim_energy import Entries, read_replacements
from togsim_target import Optimization, Target
from togsim_toolchain import PluginFile, read_plugins


@frozen(eq=False)
class Design:
    """A target, with the contents of its mapping file, its plug-ins and its energy table.

    Nothing that is given a design reads a file again, so it means the same in any process and on any host.
    """

    target: Target
    pins: Mapping[str, Pins]
    plugins: tuple[PluginFile, ...]
    energy_entries: Entries

    @classmethod
    def read(cls, target: Target) -> Self:
        return cls(target, read_mappings(target), read_plugins(target), read_replacements(target))

    def with_less_scratchpad(self, size_bytes: int) -> Self | None:
        """For the compiler, which then leaves that much unused. None if no tile would fit."""
        lanes = self.target.lanes
        kb = (self.target.spad_bytes - size_bytes) // (1024 * lanes)
        target = evolve(self.target, vpu_spad_size_kb_per_lane=kb, core_spad_size_kb=kb * lanes)
        return evolve(self, target=target) if target.spad_bytes > target.stack_bytes else None

    def without(self, optimisation: Optimization) -> Self:
        rest = tuple(each for each in self.target.codegen_compiler_optimization if each != optimisation)
        return evolve(self, target=evolve(self.target, codegen_compiler_optimization=rest))
