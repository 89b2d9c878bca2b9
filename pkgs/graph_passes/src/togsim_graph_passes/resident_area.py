"""Room in the scratchpad for tensors that outlive a launch."""

from collections.abc import Iterable

from attrs import define, field

from togsim_graph_ir import Lifetime
from togsim_ir.axis import ceil_div, round_up
from togsim_target import CompilerTarget

# Each core's part of a tensor starts a row of the widest elements.
_WIDEST_ELEMENT_BYTES = 8


def resident_bytes(size_bytes: int, target: CompilerTarget) -> int:
    """The room that a tensor takes in all of the cores' scratchpads together."""
    row = max(target.lanes * _WIDEST_ELEMENT_BYTES, target.dram_req_size_byte)
    return round_up(size_bytes, row * target.kernel_cores)


@define
class ResidentArea:
    """At each step, tensors fill the scratchpads from one end, and must leave the step's entry in `tile_bytes` free."""

    target: CompilerTarget
    tile_bytes: list[int]
    _taken: list[list[tuple[int, int]]] = field(init=False)

    def __attrs_post_init__(self) -> None:
        self._taken = [[] for _ in self.tile_bytes]

    def find(self, size_bytes: int, lifetime: Lifetime) -> int | None:
        """The lowest address that is free for all of this time."""
        steps, needed, address = _steps(lifetime), resident_bytes(size_bytes, self.target), 0
        for start, end in sorted({block for step in steps for block in self._taken[step]}):
            if start - address >= needed:
                break
            address = max(address, end)
        room = self.target.spad_bytes - max(self.tile_bytes[step] for step in steps)
        return address if address + needed <= room * self.target.kernel_cores else None

    def take(self, address: int, size_bytes: int, lifetime: Lifetime) -> None:
        for step in _steps(lifetime):
            self._taken[step].append((address, address + resident_bytes(size_bytes, self.target)))

    def left_bytes(self, step: int) -> int:
        """For the step's tiles, on each core."""
        depth = max((end for _, end in self._taken[step]), default=0)
        return self.target.spad_bytes - ceil_div(depth, self.target.kernel_cores)


def _steps(lifetime: Lifetime) -> Iterable[int]:
    return range(lifetime.first, lifetime.last + 1)
