"""Turns each nest of loops into a pipeline, which double-buffers its transfers and shares its trips among cores."""

from collections.abc import Sequence

from attrs import define, evolve, field

from togsim_ir import Loop
from togsim_loops import emission
from togsim_loops.pipeline import OnTrip, Pipeline, Schedule, total_cost
from togsim_tile.lowering.actions import Action, Located, Looped, actions_of
from togsim_tile.lowering.buffers import Placement
from togsim_tile.lowering.layout import long_dims
from togsim_tile.lowering.matmul import Multiply, Products
from togsim_tile.lowering.moves import Move


def _chain(outer: Looped) -> list[Looped]:
    """The loops that run as one: each is the only loop in the one before."""
    return [outer, *(_chain(outer.inner[0]) if len(outer.inner) == 1 else ())]


@define(eq=False)
class Pipelines:
    """`shared` are the outermost loops of one nest, whose trips do not need each other."""

    placement: Placement
    overlaps: bool
    shared: Sequence[Loop]
    _of: dict[Looped, Pipeline] = field(factory=dict)
    _primed: set[Action] = field(factory=set)

    @property
    def cores(self) -> int:
        return max((pipeline.cores for pipeline in self._of.values()), default=1)

    def lower(self, body: Sequence[Action | Looped]) -> list[emission.Action]:
        """A load may wait for a store of a later loop, so all buffers get their copies first."""
        for item in body:
            if isinstance(item, Looped):
                self._allocate(item)
        return self._actions(body)

    def _allocate(self, outer: Looped) -> None:
        chain, placement = _chain(outer), self.placement
        independent = len(self.shared) if outer.loop in self.shared else 0
        schedule = Schedule(1 + self.overlaps, placement.target.kernel_cores if independent else 1)
        pipeline = self._of[outer] = Pipeline([each.loop for each in chain], schedule, independent)
        loads = [move for each in chain for move in each.prefetched]
        stores = [item for each in chain for item in each.body if isinstance(item, Move) and item.drains]
        for move in (*loads, *stores):
            buffer = move.buffer
            placement.spads[buffer] = pipeline.allocate(
                move.tile(placement), buffer.dtype, long_dims(buffer.shape), buffer.is_loaded
            )
        pipeline.prefetched += (move.lowered(placement) for move in loads)
        products = [each for each in actions_of(outer.body) if isinstance(each, Multiply)]
        if len(products) == 1 and products[0] in chain[-1].body and self._pays_to_prime(products[0], pipeline):
            self._primed.add(products[0])
        for inner in chain[-1].inner:
            self._allocate(inner)

    def _pays_to_prime(self, product: Multiply, pipeline: Pipeline) -> bool:
        """Its next factors must come without the vector unit. Priming delays the loads, so they must have time."""
        placement, arriving = self.placement, {move.spad for move in pipeline.prefetched}
        if not all(placement.spad(seen.buffer) in arriving for seen in (product.inputs, product.weights)):
            return False
        lowered, loading = product.lowered(placement), total_cost(pipeline.prefetched, placement.target).dma
        return len(lowered.runs) == 1 and lowered.cost(placement.target).core > loading

    def _actions(self, body: Sequence[Action | Looped]) -> list[emission.Action]:
        return [self._action(item) for item in body]

    def _action(self, item: Action | Looped) -> emission.Action:
        if isinstance(item, Looped):
            self._of[item].body += self._trip(item)
            return self._of[item]
        action = item.lowered(self.placement)
        return Located(
            evolve(action, primes=True) if item in self._primed and isinstance(action, Products) else action,
            item.source,
        )

    def _trip(self, outer: Looped) -> list[emission.Action]:
        """What stands before the next loop of a chain is due on that loop's first trip, and the rest on its last."""
        _, *within = _chain(outer)
        if not within:
            return self._actions(outer.body)
        loops, at = [each.loop for each in within], outer.body.index(within[0])
        before, after = (
            [OnTrip(loops, last, self._actions(part))] if part else []
            for last, part in ((False, outer.body[:at]), (True, outer.body[at + 1 :]))
        )
        return [*before, *self._trip(within[0]), *after]
