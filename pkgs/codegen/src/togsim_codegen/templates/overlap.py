"""Runs vector work on each finished block of a matmul's accumulator, while the arrays work on the next."""

import math
from collections.abc import Mapping
from functools import partial

from attrs import evolve, frozen

from togsim_codegen.templates.tile_matmul import TileMatmul
from togsim_cost_model.cost import Cost, latency_cycles
from togsim_graph_ir import Contraction, Dim, Expr
from togsim_ir.control import branch
from togsim_ir.matmul import Matmul
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Direction
from togsim_loops.block_stores import BlockStores
from togsim_loops.emission import Action, Emission, ScratchpadBuffer
from togsim_loops.geometry import VectorLayout
from togsim_loops.moves import Move
from togsim_loops.pipeline import OnTrip, Pipeline
from togsim_loops.steps import MapStep, ReduceStep
from togsim_target import CompilerTarget


@frozen(eq=False)
class Overlapped:
    """`finish` is the work on one block. `block` gives its extents, in the order in which the matmul numbers them.

    It may take so many of the matmul's blocks `together`, which are all of those along its last dimension.
    """

    matmul: TileMatmul
    finish: OnTrip
    block: Mapping[Dim, int]
    stores: BlockStores | None = None
    together: int = 1

    def work(self, target: CompilerTarget) -> tuple[float, float]:
        """The cycles of all the work on blocks, and of that on the last round's, which come too late to hide."""
        blocks, step = math.prod(self.matmul.blocks) // self.together, self.finish.cost(target).core / self.finish.share
        last = max(1, target.num_systolic_array_per_core // (self.matmul.summed * self.together))
        return step * blocks, step * min(blocks, last)

    def cost(self, target: CompilerTarget) -> Cost:
        cut, (work, late) = self.matmul.cut, self.work(target)
        unhidden = max(0, cut.feeding + work - late - cut.cycles)
        return self.matmul.cost(target) + Cost((unhidden + late) * self.finish.share)

    def op(self, here: Emission) -> Matmul:
        return evolve(self.matmul.op(here), finish=partial(self._finish, here))

    def emit(self, here: Emission) -> None:
        self.op(here).emit()

    def _finish(self, here: Emission, number: Scalar) -> None:
        digits = number.digits(self.matmul.blocks)
        origin = {dim: digit * extent for (dim, extent), digit in zip(self.block.items(), digits, strict=True)}
        if self.together > 1:
            origin.popitem()
            branch(digits[-1].equals(self.together - 1), partial(self.finish.emit, evolve(here, origin=origin)))
            return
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
    if isinstance(step, ReduceStep):
        return _with_reduction(matmul, work, epilogue, step, zero)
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
    is_direct = not (work.routing or pipeline.is_dynamic) and not any(move.offsets for move in early.moves)
    if (
        is_direct
        and early.block_cost(target).dma + latency_cycles(target, early.moves[0].buffer.on_chip) < block_cycles / 2
    ):
        return clear, [evolve(work_on_blocks, stores=early), evolve(epilogue, actions=[early])]
    return clear, [work_on_blocks, evolve(epilogue, actions=stores)]


def _with_reduction(
    matmul: TileMatmul, work: Contraction, epilogue: OnTrip, step: ReduceStep, zero: tuple[Expr, ScratchpadBuffer]
) -> tuple[list[Action], list[Action]] | None:
    """Each block adds to the partial results of the epilogue's first step, and all else follows the matmul."""
    geometry, node = step.geometry, next(iter(step.results))
    block = block_of(matmul, work, geometry.layout)
    for (dim, extent), count in zip(block.items(), matmul.blocks, strict=True):
        if count > 1 and (dim not in node.dims | node.over or extent % geometry.layout.span(dim)):
            return None
    if math.prod(matmul.blocks) == 1 or not step.accumulates or step.resumes == step.finishes:
        return None
    blockwise = evolve(step, geometry=evolve(geometry, block=block), resumes=True, finishes=False)
    start, end = (
        ReduceStep(geometry, {}, step.results),
        ReduceStep(geometry, {}, step.results, resumes=True, finishes=True),
    )
    clear: list[Action] = [evolve(epilogue, last=False, actions=[MapStep(geometry, {}, [zero])])]
    if step.resumes:
        rest = [evolve(epilogue, actions=epilogue.actions[1:])]
        return clear * (not matmul.overwrites), [
            Overlapped(matmul, evolve(epilogue, actions=[blockwise]), block),
            *rest,
        ]
    return clear * (not matmul.overwrites), [
        evolve(epilogue, actions=[start]),
        Overlapped(matmul, evolve(epilogue, actions=[blockwise]), block),
        evolve(epilogue, actions=[end, *epilogue.actions[1:]]),
    ]
