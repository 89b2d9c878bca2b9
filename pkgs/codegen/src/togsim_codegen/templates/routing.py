"""A matmul whose weights are chosen by data, as the experts of a mixture are."""

import math
from typing import Self

from attrs import evolve, frozen

from togsim_codegen.planner import Scope
from togsim_cost_model.cost import Cost, latency_cycles
from togsim_graph_ir import Contraction
from togsim_ir import Axis, Loop, build_tile, scratchpad
from togsim_ir.axis import ceil_div
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Direction
from togsim_loops.emission import Emission, ScratchpadBuffer
from togsim_loops.moves import Move
from togsim_target import CompilerTarget, DType


def _tiles_in_use(work: Contraction) -> tuple[int, int]:
    """If the useful rows are spread evenly: the groups that get any, and the tiles of each."""
    assert work.routing is not None
    tiles, copies = work.batches[0].dim.extent, work.routing.copies
    rows = max(1, math.prod(window.dim.extent for window in work.windows) // copies)
    useful = max(1, round(work.useful * copies * tiles * rows))
    groups = min(work.routing.groups, useful, tiles)
    return groups, min(ceil_div(useful, groups * rows), tiles // groups)


def even_routing(work: Contraction) -> dict[str, tuple[int, ...]]:
    """The table's contents under that spread, by its buffer."""
    if work.routing is None:
        return {}
    (groups, each), table = _tiles_in_use(work), work.routing.table
    chosen = (
        min(tile // each, groups - 1) * work.routing.groups // groups for tile in range(work.batches[0].dim.extent)
    )
    return {table.buffer: (*[0] * table.offset, groups * each, *chosen)}


@frozen(eq=False)
class RoutingTable:
    """Limits the loop over the first batch, and looks up its weights. Whatever the table holds stays within bounds."""

    work: Contraction
    loop: Loop
    load: Move
    # The elements between two groups, in the tensor that it looks up.
    stride: int

    @classmethod
    def of(cls, work: Contraction, loop: Loop, scope: Scope) -> Self:
        assert work.routing is not None
        table, lanes = work.routing.table, scope.geometry.layout.shape.lanes
        axes = {"entries": Axis(1 + loop.extent, 1)}
        tile = build_tile("routing", lanes, axes, list(axes), "entries", dram_offset=table.offset)
        spad = scope.keep(ScratchpadBuffer(tile, DType.I32, loaded=True))
        return cls(
            work,
            loop,
            Move(Direction.LOAD, scope.arguments[table.buffer], tile, spad, channel=2),
            work.batches[0].weight_stride,
        )

    def cost(self, target: CompilerTarget) -> Cost:
        return self.load.cost(target) + Cost(latency_cycles(target))

    def emit(self, here: Emission) -> None:
        self.load.emit(here)
        here.tag(self.load.spad).wait()

    @property
    def share(self) -> float:
        groups, each = _tiles_in_use(self.work)
        return groups * each / self.loop.extent

    @property
    def fresh_share(self) -> float:
        return 1 / _tiles_in_use(self.work)[1]

    def _entry(self, here: Emission, number: Scalar) -> Scalar:
        return scratchpad.read(here.place(self.load.spad) + number)

    def tiles(self, here: Emission) -> tuple[Scalar, Scalar]:
        return Scalar(0), self._entry(here, Scalar(0)).at_least(1).at_most(here.shapes.trips(self.loop))

    def offset(self, here: Emission) -> Scalar:
        assert self.work.routing is not None
        groups, stride = self.work.routing.groups, self.stride
        group = self._entry(here, here.at[self.loop] + 1).at_least(0).at_most(here.shapes(groups - 1, "groups"))
        return group * here.shapes(stride, "group stride", self)

    def steer(self, weights: Move) -> Move:
        """The load of the weights that the table names."""
        axes = {
            name: evolve(axis, dram_stride=0) if name == self.loop.name else axis
            for name, axis in weights.tile.axes.items()
        }
        return evolve(weights, tile=evolve(weights.tile, axes=axes), lookup=self)
