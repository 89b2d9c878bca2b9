"""Runs vector work on each finished block of a matmul's accumulator, while the arrays work on the next."""

import math
from collections.abc import Mapping
from functools import partial

from attrs import evolve, frozen

from togsim_codegen.block_stores import BlockStores
from togsim_codegen.emission import Action, Emission, ScratchpadBuffer
from togsim_codegen.geometry import VectorLayout
from togsim_codegen.moves import Move
from togsim_codegen.pipeline import OnTrip, Pipeline
from togsim_codegen.steps import MapStep
from togsim_codegen.templates.tile_matmul import TileMatmul
from togsim_cost_model.cost import Cost, latency_cycles
from togsim_graph_ir import Contraction, Dim, Expr
from togsim_ir.control import branch
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Direction
from togsim_target import CompilerTarget


@frozen(eq=False)
class Overlapped:
    """`finish` is the work on one block. `block` gives its extents, in the order in which the matmul numbers them."""

    matmul: TileMatmul
    finish: OnTrip
    block: Mapping[Dim, int]
    stores: BlockStores | None = None

    def cost(self, target: CompilerTarget) -> Cost:
        cut, blocks = self.matmul.cut, math.prod(self.matmul.blocks)
        step = self.finish.cost(target).core / self.finish.share
        # The blocks of the last round come too late to hide.
        last = min(blocks, max(1, target.num_systolic_array_per_core // self.matmul.summed))
        unhidden = max(0, cut.feeding + step * (blocks - last) - cut.cycles)
        return self.matmul.cost(target) + Cost((unhidden + step * last) * self.finish.share)

    def emit(self, here: Emission) -> None:
        self.matmul.emit(here, partial(self._finish, here))

    def _finish(self, here: Emission, number: Scalar) -> None:
        digits = number.digits(self.matmul.blocks)
        origin = {dim: digit * extent for (dim, extent), digit in zip(self.block.items(), digits, strict=True)}
        here = evolve(here, origin=origin)
        self.finish.emit(here)
        if self.stores:
            branch(self.finish.is_due(here), partial(self.stores.emit_block, here))


def block_of(matmul: TileMatmul, work: Contraction, layout: VectorLayout) -> dict[Dim, int]:
    """The extents of one block of the accumulator."""
    block = {batch.dim: 1 for batch in work.batches} | {work.n.dim: layout.span(work.n.dim)}
    counts = matmul.blocks[len(block) :]
    for window, slide, count in zip(work.windows, matmul.patch.slides, counts, strict=True):
        block[window.dim] = slide.size // count
    return block


def overlapped(
    matmul: TileMatmul, work: Contraction, pipeline: Pipeline, epilogue: OnTrip, zero: tuple[Expr, ScratchpadBuffer]
) -> tuple[list[Action], list[Action]] | None:
    """What clears the accumulator at first, and what follows the operands on a trip.

    It is None unless the epilogue can go by blocks. The step that reads a block also clears it for the next tile.
    """
    step, *stores = epilogue.actions
    if not isinstance(step, MapStep) or math.prod(matmul.blocks) == 1:
        return None
    if not all(isinstance(each, Move) and each.direction is Direction.STORE for each in stores):
        return None
    geometry = step.geometry
    block = block_of(matmul, work, geometry.layout)
    for (dim, extent), count in zip(block.items(), matmul.blocks, strict=True):
        visited = dim in step.results[0][1].dims or (dim.extent == 1 and not dim.dynamic)
        if not visited or (count > 1 and extent % geometry.layout.span(dim)):
            return None
    zeros = [] if matmul.overwrites else [zero]
    blockwise = evolve(step, geometry=evolve(geometry, block=block), results=[*step.results, *zeros])
    clear: list[Action] = [OnTrip(pipeline.loops, last=False, actions=[MapStep(geometry, {}, zeros)]) for _ in zeros]
    work_on_blocks = Overlapped(matmul, evolve(epilogue, actions=[blockwise]), block)
    cut = {dim: extent for (dim, extent), count in zip(block.items(), matmul.blocks, strict=True) if count > 1}
    early, target = BlockStores([each for each in stores if isinstance(each, Move)], cut), matmul.target
    # The next block's step waits for this one's store, so that has to be quick.
    block_cycles = matmul.cut.cycles / math.prod(matmul.blocks)
    is_direct = not work.routing and not any(move.offsets for move in early.moves)
    if (
        is_direct
        and early.block_cost(target).dma + latency_cycles(target, early.moves[0].buffer.on_chip) < block_cycles / 2
    ):
        return clear, [evolve(work_on_blocks, stores=early), evolve(epilogue, actions=[early])]
    return clear, [work_on_blocks, evolve(epilogue, actions=stores)]
