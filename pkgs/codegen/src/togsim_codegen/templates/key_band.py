"""The tiles of keys that a causal or windowed mask leaves to a tile of queries."""

import math
from collections.abc import Sequence
from functools import cached_property, partial

from attrs import frozen

from togsim_cost_model.cost import Cost
from togsim_graph_ir import Attention
from togsim_ir import Loop
from togsim_ir.control import branch
from togsim_ir.scalars import Scalar
from togsim_loops.emission import Action, Emission
from togsim_loops.pipeline import emit_all, total_cost
from togsim_target import CompilerTarget

# The shares are averages over at most so many tiles of queries.
_SAMPLES = 32


@frozen(eq=False)
class KeyBand:
    """A limit on the loop over keys. With `is_ragged`, its last tile needs a mask too."""

    work: Attention
    queries: Loop
    loop: Loop
    is_ragged: bool

    def _visited(self, query: Scalar, trips: Scalar) -> tuple[Scalar, Scalar]:
        behind, ahead, tile = self.work.behind, self.work.ahead, self.loop.tile
        first = Scalar(0) if behind is None else ((query - behind).at_least(0) // tile).at_most(trips - 1)
        if ahead is None:
            return first, trips
        return first, ((query + (self.queries.tile - 1 + ahead)).at_least(0) // tile + 1).at_most(trips).at_least(
            first + 1
        )

    def tiles(self, here: Emission) -> tuple[Scalar, Scalar]:
        return self._visited(here.at[self.queries], here.shapes.trips(self.loop))

    def margin(self, query: Scalar, key: Scalar, keys: Scalar) -> Scalar:
        """It is negative unless every query of the tile sees every key of it."""
        last = key + (self.loop.tile - 1)
        margin = keys - 1 - last if self.is_ragged else Scalar(0)
        if self.work.ahead is not None:
            margin = margin.at_most(query + self.work.ahead - last)
        if self.work.behind is not None:
            margin = margin.at_most(key - query + (self.work.behind - self.queries.tile + 1))
        return margin

    @cached_property
    def _counts(self) -> tuple[float, float]:
        """The tiles that are visited, and those among them that need no mask, for an average tile of queries."""
        work, tile, trips = self.work, self.loop.tile, self.loop.trips
        positions = range(0, self.queries.extent, self.queries.tile * math.ceil(self.queries.trips / _SAMPLES))
        visited = clear = 0
        for query in positions:
            first, end = (each.known or 0 for each in self._visited(Scalar(query), Scalar(trips)))
            low = first if work.behind is None else max(first, -((work.behind - query - self.queries.tile + 1) // tile))
            high = min(end, trips - self.is_ragged, trips if work.ahead is None else (query + work.ahead + 1) // tile)
            visited, clear = visited + end - first, clear + max(0, high - low)
        return visited / len(positions), clear / len(positions)

    @property
    def share(self) -> float:
        return self._counts[0] / self.loop.trips

    @property
    def clear_share(self) -> float:
        """Of the visited tiles."""
        return self._counts[1] / self._counts[0]


@frozen(eq=False)
class ByVisibility:
    """One way for the tiles in which every query sees every key, and another for the rest."""

    band: KeyBand
    clear: Sequence[Action]
    masked: Sequence[Action]

    def cost(self, target: CompilerTarget) -> Cost:
        share = self.band.clear_share
        return total_cost(self.clear, target) * share + total_cost(self.masked, target) * (1 - share)

    def emit(self, here: Emission) -> None:
        band = self.band
        margin = band.margin(here.at[band.queries], here.at[band.loop], here.shapes.extent(band.loop))
        branch(margin >= 0, partial(emit_all, self.clear, here), partial(emit_all, self.masked, here))
