"""The extension module that cc/bindings/module.cc defines. Simulating releases the GIL; use an object on one thread."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

class Fault(Exception):
    """A kernel did what the hardware refuses, or a setting is missing. The argument is the cause."""

class IndexTrap(Exception):
    """A kernel's index check failed. The arguments are the index, the bound and the check's number."""

class Region:
    """Host bytes at a simulated address, which are never copied. Without `data`, transfers are only checked."""

    def __init__(
        self, address: int, size_bytes: int, data: NDArray[np.uint8] | None, writable: bool, executable: bool = False
    ) -> None: ...

class Image:
    """The sections of an ELF. Each run takes its own copy of them."""

    def __init__(self, sections: Sequence[Region], stack_top: int, scratchpad_end: int) -> None: ...

class AddedInstructionCall:
    """One execution of a plug-in's instruction. It is valid until its machine resumes."""

    @property
    def instruction(self) -> int:
        """The instruction's index in the setting `added_instructions`."""
    @property
    def elements(self) -> int: ...
    def sources(self) -> list[bytearray]:
        """Returns copies of the source operands."""
    def write_result(self, result: bytes) -> None: ...

class Machine:
    def __init__(self, settings: dict[str, object], fast: bool) -> None: ...
    def start(
        self, image: Image, entry: int, arguments: Sequence[int], dram: Sequence[Region], record_offsets: bool
    ) -> None:
        """Prepares a call with unsigned 64-bit arguments. The caller keeps `dram` alive for as long as it resumes."""
    def resume(self, milliseconds: int) -> bool:
        """Runs for about that long, or up to an added instruction. Returns whether the kernel has returned."""
    def offsets(self) -> bytearray:
        """Returns the recorded offsets of indirect transfers, as int64."""
    @property
    def dram_bytes(self) -> int: ...
    def fallbacks(self) -> dict[str, int]:
        """Counts the vector instructions that ran on Spike's own handlers, by Spike's name for each."""
    @property
    def pending_call(self) -> AddedInstructionCall | None:
        """The added instruction at which `resume` stopped, which the caller executes before it resumes."""
    @property
    def pc(self) -> int | None:
        """The address of the instruction that is running or has failed, if there is one."""

class ArrayTraffic:
    @property
    def port(self) -> int: ...
    @property
    def array(self) -> int: ...
    @property
    def slot(self) -> int: ...
    @property
    def rows(self) -> int: ...
    @property
    def element(self) -> int: ...
    @property
    def format(self) -> int: ...
    @property
    def first_cycle(self) -> int: ...
    @property
    def last_cycle(self) -> int: ...

class TileEvents:
    """cc/costing/tile_events.h explains each."""

    instructions: int
    register_bytes: int
    scratchpad_bytes: int
    weight_bytes: int
    vector_elements: dict[tuple[str, bool, int], int]
    added_elements: dict[int, int]

class TileCost:
    @property
    def cycles(self) -> int: ...
    @property
    def traffic(self) -> list[ArrayTraffic]: ...
    @property
    def events(self) -> TileEvents: ...
    @property
    def causes(self) -> dict[str, int]: ...

class TileCoster:
    def __init__(self, settings: dict[str, object]) -> None: ...
    def cost(self, image: Image, entry: int) -> TileCost: ...
    def scalar_cycles(
        self, image: Image, entry: int, arguments: Sequence[int], tiles: Sequence[int], most_events: int
    ) -> list[int]: ...
    @property
    def pc(self) -> int | None:
        """The address of the instruction that has failed, if there is one."""
