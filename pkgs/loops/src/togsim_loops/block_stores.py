"""Stores that leave a block at a time on a kernel's last trip, where no later trip could hide them."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from attrs import evolve, frozen

from togsim_cost_model.cost import Cost
from togsim_graph_ir import Dim
from togsim_ir.control import branch
from togsim_loops.emission import Emission
from togsim_loops.geometry import axis_name
from togsim_loops.moves import Move
from togsim_target import CompilerTarget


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
        total, sizes = Cost(), {axis_name(dim): extent for dim, extent in self.block.items()}
        for move in self.moves:
            axes = {name: evolve(axis, size=sizes.get(name, axis.size)) for name, axis in move.tile.axes.items()}
            total += evolve(move, tile=evolve(move.tile, axes=axes, slots=move.tile.slots // self._count)).cost(target)
        return total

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
