"""Runs a product's epilogue on each finished block of sums, while the arrays work on the next."""

import math
from collections.abc import Mapping
from functools import partial

from attrs import evolve, frozen

from togsim_codegen.cost import Cost
from togsim_codegen.emission import Action, Emission, Staged
from togsim_codegen.moves import Move
from togsim_codegen.pipeline import OnTrip, Pipeline
from togsim_codegen.steps import MapStep
from togsim_codegen.templates.product import Product
from togsim_graph_ir import Contraction, Dim, Expr
from togsim_ir.control import branch
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Direction
from togsim_target import CompilerTarget


@frozen(eq=False)
class Overlapped:
    """`finish` has one step, for a block. `block` gives its extents, in the order in which the product numbers them."""

    product: Product
    finish: OnTrip
    block: Mapping[Dim, int]

    def cost(self, target: CompilerTarget) -> Cost:
        cut, step = self.product.cut, self.finish.actions[0].cost(target).core
        unhidden = max(0, cut.feeding + step * (math.prod(self.product.blocks) - 1) - cut.cycles)
        return self.product.cost(target) + Cost((unhidden + step) * self.finish.share)

    def emit(self, here: Emission) -> None:
        self.product.emit(here, partial(self._finish, here))

    def _finish(self, here: Emission, number: Scalar) -> None:
        digits = number.digits(self.product.blocks)
        origin = {dim: digit * extent for (dim, extent), digit in zip(self.block.items(), digits, strict=True)}
        branch(self.finish.is_due(here), partial(self.finish.actions[0].emit, evolve(here, origin=origin)))


def _block_of(product: Product, work: Contraction) -> dict[Dim, int]:
    block = {batch.dim: 1 for batch in work.batches} | {work.column.dim: product.target.lanes}
    counts = product.blocks[len(block) :]
    for window, slide, count in zip(work.windows, product.patch.slides, counts, strict=True):
        block[window.dim] = slide.size // count
    return block


def overlapped(
    product: Product, work: Contraction, pipeline: Pipeline, epilogue: OnTrip, zero: tuple[Expr, Staged]
) -> tuple[OnTrip, list[Action]] | None:
    """What clears the sums at first, and what follows the factors on a trip. None unless the epilogue can go by blocks.

    The step that reads a block also clears it for the next tile.
    """
    step, *stores = epilogue.actions
    if not isinstance(step, MapStep) or math.prod(product.blocks) == 1:
        return None
    if not all(isinstance(each, Move) and each.direction is Direction.STORE for each in stores):
        return None
    block, geometry = _block_of(product, work), step.geometry
    for (dim, extent), count in zip(block.items(), product.blocks, strict=True):
        visited = dim in step.results[0][1].dims or (dim.extent == 1 and not dim.dynamic)
        if not visited or (count > 1 and extent % geometry.layout.span(dim)):
            return None
    blockwise = evolve(step, geometry=evolve(geometry, block=block), results=[*step.results, zero])
    clear = OnTrip(pipeline.loops, False, [MapStep(geometry, {}, [zero])])
    return clear, [Overlapped(product, evolve(epilogue, actions=[blockwise]), block), evolve(epilogue, actions=stores)]
