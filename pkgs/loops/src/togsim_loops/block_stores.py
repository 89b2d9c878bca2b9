"""Stores that leave a block at a time on a kernel's last trip, where no later trip could hide them."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

from attrs import evolve, frozen

from togsim_cost_model.cost import Cost
from togsim_graph_ir import Dim
from togsim_ir import Tile
from togsim_ir.control import branch
from togsim_loops.emission import Emission
from togsim_loops.geometry import axis_name
from togsim_loops.moves import Move
from togsim_target import CompilerTarget


@lru_cache(maxsize=4096)
def _cut(tile: Tile, sizes: tuple[tuple[str, int], ...], count: int) -> Tile:
    """One of so many blocks of the tile, whose axes of these names have these sizes."""
    axes = {name: evolve(tile.axes[name], size=size) for name, size in sizes if name in tile.axes}
    return evolve(tile, axes={**tile.axes, **axes}, slots=tile.slots // count)


@frozen(eq=False)
class BlockStores:
    """`block` has the extents of the dimensions that are cut. As an action, it stores whole tiles on other trips."""

    moves: Sequence[Move]
    block: Mapping[Dim, int]

    @property
    def _count(self) -> int:
        return math.prod(self.moves[0].tile.axes[axis_name(dim)].size // extent for dim, extent in self.block.items())

    def cost(self, target: CompilerTarget) -> Cost:
        return sum((move.cost(target) for move in self.moves), Cost())

    def block_cost(self, target: CompilerTarget) -> Cost:
        sizes = tuple((axis_name(dim), extent) for dim, extent in self.block.items())
        return Cost.total(evolve(move, tile=_cut(move.tile, sizes, self._count)).cost(target) for move in self.moves)

    def last_cycles(self, target: CompilerTarget) -> float:
        """What the kernel's end waits for: about two blocks, since those of a round are done together."""
        return min(2, self._count) * self.block_cost(target).dma

    def emit(self, here: Emission) -> None:
        assert here.trips_left is not None
        for move in self.moves:
            branch(here.trips_left >= 1, partial(move.emit, here))

    def emit_block(self, here: Emission) -> None:
        assert here.trips_left is not None
        block = {axis_name(dim): (here.origin[dim], extent) for dim, extent in self.block.items()}
        for move in self.moves:
            branch(here.trips_left.equals(0), partial(move.emit, here, block))
