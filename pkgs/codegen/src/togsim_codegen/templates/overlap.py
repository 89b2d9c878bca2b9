"""Runs vector work on each finished block of a matmul's accumulator, while the arrays work on the next."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import zip_longest

from attrs import evolve, frozen

from togsim_codegen.templates.tile_matmul import TileMatmul
from togsim_cost_model.cost import Cost, latency_cycles, shared_by
from togsim_graph_ir import Contraction, Dim, Expr
from togsim_ir.axis import ceil_div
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

_VECTORS_PER_CALL, _LEAST_RUNS = 16, 4
# Loads that take less than this share of a trip's work have landed before their own trip starts.
_PACE = 0.85


@frozen(eq=False)
class Overlapped:
    """`finish` is the work on one block. `block` gives its extents, in the order in which the matmul numbers them.

    Along each dimension, a block may be so many of the matmul's `together`, if they follow each other. The last
    `deferred` blocks are left to the caller.
    """

    matmul: TileMatmul
    finish: OnTrip
    block: Mapping[Dim, int]
    stores: BlockStores | None = None
    together: Sequence[int] = ()
    deferred: int = 0

    @property
    def counts(self) -> list[int]:
        """Of its blocks, along each dimension."""
        return [count // each for count, each in zip_longest(self.matmul.blocks, self.together, fillvalue=1)]

    def work(self, target: CompilerTarget) -> tuple[float, float]:
        """The cycles of all the work on blocks, and of that on the last round's, which come too late to hide."""
        blocks, step = math.prod(self.counts), self.finish.cost(target).core / self.finish.share
        last = max(1, target.num_systolic_array_per_core // (self.matmul.summed * math.prod(self.together)))
        return step * blocks, step * min(blocks, last)

    def cost(self, target: CompilerTarget) -> Cost:
        cut, (work, late) = self.matmul.cut, self.work(target)
        unhidden = max(0, cut.feeding + work - late - cut.cycles)
        return self.matmul.cost(target) + Cost((unhidden + late) * self.finish.share)

    @property
    def _outlasts_slack(self) -> bool:
        """Whether the arrays would run out of rows during a round's pops and the work on its blocks."""
        target, cut = self.matmul.target, self.matmul.cut
        slack = -(target.sa_rows + target.sa_cols) % cut.round_cycles + cut.round_cycles - self.matmul.shape.k
        return cut.feeding / cut.rounds / 2 + self.work(target)[1] > slack

    def op(self, here: Emission) -> Matmul:
        return evolve(self.matmul.op(here), finish=partial(self._finish, here), extra_lag=int(self._outlasts_slack))

    def emit(self, here: Emission) -> None:
        self.op(here).emit()

    def emit_block(self, here: Emission, number: Scalar) -> None:
        digits = number.digits(self.counts)
        origin = {dim: digit * extent for (dim, extent), digit in zip(self.block.items(), digits, strict=True)}
        here = evolve(here, origin=origin)
        self.finish.emit(here)
        if self.stores:
            branch(self.finish.is_due(here), partial(self.stores.emit_block, here))

    def _finish(self, here: Emission, number: Scalar) -> None:
        """The blocks that are not deferred are spread evenly over the matmul."""
        each, blocks = math.prod(self.together), math.prod(self.counts)

        def complete() -> None:
            if not self.deferred:
                self.emit_block(here, number // each)
                return
            done, due = ((number // each + more) * (blocks - self.deferred) + blocks - 1 for more in (0, 1))
            branch(done // blocks < due // blocks, lambda: self.emit_block(here, done // blocks))

        branch(((number + 1) % each).equals(0), complete)


def blocks_together(counts: Sequence[int], most: int) -> list[int]:
    """Along each dimension, how many of the blocks make a run of at most so many, and leave some runs to overlap."""
    together, room = list[int](), min(most, math.prod(counts) // _LEAST_RUNS)
    for count in reversed(counts):
        together.insert(0, max(each for each in range(1, max(1, room) + 1) if count % each == 0))
        room = room // count if together[0] == count else 0
    return together


def block_of(matmul: TileMatmul, work: Contraction, layout: VectorLayout, together: Sequence[int]) -> dict[Dim, int]:
    """The extents of so many blocks of the accumulator."""
    block = {batch.dim: 1 for batch in work.batches} | {work.n.dim: layout.span(work.n.dim)}
    counts = matmul.blocks[len(block) :]
    for window, slide, count in zip(work.windows, matmul.patch.slides, counts, strict=True):
        block[window.dim] = slide.size // count
    return block | {dim: block[dim] * each for dim, each in zip(block, together, strict=False)}


def _by_blocks(matmul: TileMatmul, work: Contraction, finish: OnTrip, layout: VectorLayout) -> Overlapped:
    """Blocks of few vectors go together, since a call costs as much as several vectors do."""
    one = block_of(matmul, work, layout, ())
    vectors = math.prod(ceil_div(extent, layout.span(dim)) for dim, extent in one.items())
    together = blocks_together(matmul.blocks, _VECTORS_PER_CALL // vectors)
    return Overlapped(matmul, finish, block_of(matmul, work, layout, together), together=together)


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
    by_blocks = _by_blocks(matmul, work, epilogue, geometry.layout)
    block, counts = by_blocks.block, by_blocks.counts
    for (dim, extent), count in zip(block.items(), counts, strict=True):
        visited = dim in step.results[0][1].dims or (dim.extent == 1 and not dim.dynamic)
        if not visited or (count > 1 and extent % geometry.layout.span(dim)):
            return None
    zeros = [] if matmul.overwrites else [zero]
    blockwise = evolve(step, geometry=evolve(geometry, block=block), results=[*step.results, *zeros])
    clear: list[Action] = [OnTrip(pipeline.loops, last=False, actions=[MapStep(geometry, {}, zeros)]) for _ in zeros]
    work_on_blocks = evolve(by_blocks, finish=evolve(epilogue, actions=[blockwise]))
    cut = {dim: extent for (dim, extent), count in zip(block.items(), counts, strict=True) if count > 1}
    early, target = BlockStores([each for each in stores if isinstance(each, Move)], cut), matmul.target
    # The next block's step waits for this one's store, so that has to be quick.
    block_cycles = matmul.cut.cycles / math.prod(counts)
    is_direct = not (work.routing or pipeline.is_dynamic) and not any(move.offsets for move in early.moves)
    if (
        is_direct
        and early.block_cost(target).dma + latency_cycles(target, early.moves[0].buffer.on_chip) < block_cycles / 2
        and _held_up(matmul, pipeline, early) * (1 - 2 / math.prod(counts)) <= early.cost(target).dma
    ):
        return clear, [evolve(work_on_blocks, stores=early), evolve(epilogue, actions=[early])]
    return clear, [work_on_blocks, evolve(epilogue, actions=stores)]


def _held_up(matmul: TileMatmul, pipeline: Pipeline, early: BlockStores) -> float:
    """The last trip's work that would wait for a block's store, which queues behind sub-tiles that are on their way."""
    target, cycles = shared_by(pipeline.cores, matmul.target), matmul.cut.cycles
    if target.kernel_cores == 1 and all(move.buffer.on_chip for move in early.moves):
        return 0
    loading = sum(move.cost(target).dram for move in pipeline.prefetched if move.sub_tile)
    return min(loading, cycles) if loading > _PACE * cycles or pipeline.trips <= pipeline.cores else 0


def _with_reduction(
    matmul: TileMatmul, work: Contraction, epilogue: OnTrip, step: ReduceStep, zero: tuple[Expr, ScratchpadBuffer]
) -> tuple[list[Action], list[Action]] | None:
    """Each block adds to the partial results of the epilogue's first step, and all else follows the matmul."""
    geometry, node = step.geometry, next(iter(step.results))
    by_blocks = _by_blocks(matmul, work, epilogue, geometry.layout)
    block, counts = by_blocks.block, by_blocks.counts
    for (dim, extent), count in zip(block.items(), counts, strict=True):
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
            evolve(by_blocks, finish=evolve(epilogue, actions=[blockwise])),
            *rest,
        ]
    return clear * (not matmul.overwrites), [
        evolve(epilogue, actions=[start]),
        evolve(by_blocks, finish=evolve(epilogue, actions=[blockwise])),
        evolve(epilogue, actions=[end, *epilogue.actions[1:]]),
    ]
