"""Plans the transfers and steps that take a group's expressions from DRAM to DRAM."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

from attrs import define, evolve, field, frozen

from togsim_codegen.addressing import Addressing, addressing
from togsim_cost_model.registers import is_leaf
from togsim_graph_ir import Dim, Expr, Group, Load, Reduce, Store, linear, postorder, true
from togsim_ir import Tile
from togsim_ir.transfer import Direction
from togsim_loops.arguments import Arguments
from togsim_loops.emission import Action, ScratchpadBuffer
from togsim_loops.frame import Resident
from togsim_loops.geometry import Geometry, axis_name
from togsim_loops.moves import Move
from togsim_loops.pipeline import Pipeline
from togsim_loops.steps import MapStep, ReduceStep
from togsim_target import DType


@frozen(eq=False)
class Plan:
    """A whole kernel: its scratchpad buffers, and its outermost loop."""

    buffers: Sequence[ScratchpadBuffer]
    pipeline: Pipeline


@define(eq=False)
class Scope:
    """Collects the actions for one trip of a pipeline.

    An inner scope streams along the `streamed` dimensions, and leaves whatever does not vary with them to `outer`.
    """

    geometry: Geometry
    arguments: Arguments
    pipeline: Pipeline
    actions: list[Action]
    buffers: list[ScratchpadBuffer] = field(factory=list)
    resident: dict[Expr, Resident] = field(factory=dict)
    outer: Scope | None = None
    streamed: frozenset[Dim] = frozenset()
    # Whether a result that stays on chip has left its tile before the next is written there.
    stores_seldom: bool = False
    # Without it, each load is one of the actions.
    prefetches: bool = True

    def inner(self, dims: Sequence[Dim]) -> Scope:
        """Its pipeline is the caller's to add to this scope's actions, once it is planned."""
        pipeline = Pipeline([self.geometry.loops[dim] for dim in dims], self.pipeline.schedule)
        return evolve(self, pipeline=pipeline, actions=pipeline.body, resident={}, outer=self, streamed=frozenset(dims))

    def keep(self, spad: ScratchpadBuffer) -> ScratchpadBuffer:
        self.buffers.append(spad)
        return spad

    def scratch(self, kind: str, dtype: DType, dims: frozenset[Dim]) -> ScratchpadBuffer:
        """A buffer that never meets DRAM."""
        return self.keep(
            ScratchpadBuffer(self.geometry.tile(f"{kind}{len(self.buffers)}", dims, {}, 0, {}), dtype, dims)
        )

    def require(self, roots: Iterable[Expr]) -> dict[Expr, Resident]:
        """Brings in every load that the roots read, and says where each of their leaves is."""
        return {node: self._locate(node) for node in _leaves(tuple(roots))}

    def fill(self, kind: str, value: Expr, dims: frozenset[Dim], dtype: DType | None = None) -> ScratchpadBuffer:
        """A new buffer, and the step that computes a value into it."""
        resident = self.require([value])
        spad = self.scratch(kind, dtype or value.dtype, dims)
        self.actions.append(MapStep(self.geometry, resident, [(value, spad)]))
        return spad

    def provide(self, group: Group, results: Sequence[ScratchpadBuffer]) -> None:
        """Says which buffers hold the results of the group's template, by number."""
        self.resident |= {node: Resident(results[node.number]) for node in group.results}

    def _locate(self, leaf: Expr) -> Resident:
        if self.outer is not None and not leaf.dims & self.streamed:
            return self.outer._locate(leaf)
        if leaf not in self.resident:
            assert isinstance(leaf, Load), "reductions and templates are planned before their users"
            self.resident[leaf] = Resident(self._load(leaf))
        return self.resident[leaf]

    def _tile(self, kind: str, dims: frozenset[Dim], walk: Addressing) -> Tile:
        name = f"{kind}{len(self.buffers)}"
        return self.geometry.tile(name, dims, walk.strides, walk.constant, walk.box, stored=kind == "out")

    def _load(self, load: Load) -> ScratchpadBuffer:
        walk = addressing(load.index, load.guard, self.arguments[load.buffer].elements)
        if walk.offsets is not None:
            self.require([walk.offsets])
        tile = self._tile("in", load.dims, walk)
        is_prefetched = self.prefetches and walk.offsets is None
        if is_prefetched:
            spad = self.keep(self.pipeline.allocate(tile, load.stored, load.dims, loaded=True))
        else:
            spad = self.keep(ScratchpadBuffer(tile, load.stored, load.dims, loaded=True))
        move = Move(Direction.LOAD, self.arguments[load.buffer], tile, spad, channel=2, fill=load.fill or 0)
        if is_prefetched:
            self.pipeline.prefetched.append(move)
        else:
            self.actions.append(self._with_offsets(move, walk))
        return spad

    def gather_pages(self, load: Load, along: Dim) -> ScratchpadBuffer:
        """Prefetches a load whose offsets depend only on other loads. Those of all such come first, and wait once."""
        walk, pipeline = addressing(load.index, load.guard, self.arguments[load.buffer].elements), self.pipeline
        tile, early = self._tile("in", load.dims, walk), evolve(self, actions=[], resident={}, prefetches=False)
        # A gather goes in the order of its axes, so that is made the order in which a page lies.
        steps = {axis_name(dim): step for dim, step in (*walk.strides.items(), (along, walk.offset_stride))}
        tile = evolve(tile, axes=dict(sorted(tile.axes.items(), key=lambda axis: -abs(steps.get(axis[0], math.inf)))))
        spad = self.keep(pipeline.allocate(tile, load.stored, load.dims, loaded=True))
        early.require(filter(None, [walk.offsets]))
        pipeline.before_loads[:0] = early.actions
        move = Move(Direction.LOAD, self.arguments[load.buffer], tile, spad, channel=1, in_pages=along)
        pipeline.prefetched.append(evolve(early, actions=pipeline.before_loads)._with_offsets(move, walk))
        return spad

    def _with_offsets(self, move: Move, walk: Addressing) -> Move:
        """Adds the step that builds a move's offset tile. That has the data's layout, as far as offsets vary."""
        if walk.offsets is None:
            return move
        value, stride = walk.offsets, walk.offset_stride
        if stride != 1 and any(dim.dynamic for dim in self.geometry.loops):
            # The descriptor's own stride is a constant of the code.
            value, stride = linear([(value, stride)]), 1
        resident, dims = self.require([value]), value.dims
        layout = self.geometry.sharing(move.tile, dims, f"offsets{len(self.buffers)}")
        narrow = move.buffer.elements < 1 << 31
        offsets = self.keep(ScratchpadBuffer(layout, DType.I32 if narrow else DType.I64, dims))
        self.actions.append(MapStep(self.geometry, resident, [(value, offsets)]))
        return evolve(move, offsets=offsets, offset_stride=stride)

    def store(self, stores: Sequence[Store], parallel: Sequence[Dim]) -> None:
        """Stores over the same dimensions share a step."""
        by_dims: dict[frozenset[Dim], list[Store]] = {}
        for store in stores:
            by_dims.setdefault(frozenset(parallel) if store.scatters else store.index.dims, []).append(store)
        for dims, together in by_dims.items():
            resident = self.require(store.value for store in together)
            results, moves = [], []
            for store in together:
                walk = addressing(store.index, true(), self.arguments[store.buffer].elements)
                tile = self._tile("out", dims, walk)
                is_single = self.stores_seldom and self.arguments[store.buffer].on_chip
                spad = self.keep(
                    ScratchpadBuffer(tile, store.dtype, dims)
                    if is_single
                    else self.pipeline.allocate(tile, store.dtype, dims, loaded=False)
                )
                results.append((store.value, spad))
                move = Move(Direction.STORE, self.arguments[store.buffer], tile, spad, accumulates=store.accumulates)
                moves.append(self._with_offsets(move, walk))
            self.actions += [MapStep(self.geometry, resident, results), *moves]

    def reduce(self, reductions: Sequence[Reduce], streamed: Sequence[Dim]) -> None:
        """Plans reductions that do not need each other. With dimensions to stream, they share one pass along them."""
        by_dims: dict[frozenset[Dim], dict[Reduce, ScratchpadBuffer]] = {}
        for node in reductions:
            by_dims.setdefault(node.dims, {})[node] = spad = self.scratch("partial", node.dtype, node.dims)
            self.resident[node] = Resident(spad)
        scope = self.inner(streamed) if streamed else self
        for results in by_dims.values():
            resident = scope.require(node.operands[0] for node in results)
            scope.actions.append(
                ReduceStep(
                    self.geometry, resident, results, resumes=bool(streamed), accumulates=True, finishes=not streamed
                )
            )
        if streamed:
            self.actions += [ReduceStep(self.geometry, {}, each) for each in by_dims.values()]
            self.actions.append(scope.pipeline)
            self.actions += [
                ReduceStep(self.geometry, {}, each, resumes=True, finishes=True) for each in by_dims.values()
            ]


@lru_cache(maxsize=1024)
def _leaves(roots: tuple[Expr, ...]) -> Sequence[Expr]:
    return [node for node in postorder(roots, is_leaf) if is_leaf(node)]


@lru_cache(maxsize=256)
def _by_depth(nodes: tuple[Expr, ...]) -> list[list[Reduce]]:
    """The reductions in rounds, each needing only earlier rounds."""
    depths: dict[Expr, int] = {}
    rounds: dict[int, list[Reduce]] = {}
    for node in nodes:
        depths[node] = max((depths[operand] for operand in node.operands), default=0) + isinstance(node, Reduce)
        if isinstance(node, Reduce):
            rounds.setdefault(depths[node], []).append(node)
    return [rounds[depth] for depth in sorted(rounds)]


def plan_values(scope: Scope, group: Group) -> None:
    """If one tile holds all of the reduced dimensions, inputs are loaded once; otherwise once for each pass."""
    streamed = group.reduced if any(scope.geometry.loops[dim].moves for dim in group.reduced) else ()
    for reductions in _by_depth(tuple(group.nodes)):
        scope.reduce(reductions, streamed)
    long = [store for store in group.stores if store.index.dims.intersection(streamed)]
    if long:
        inner = scope.inner(streamed)
        inner.store(long, group.parallel)
        scope.actions.append(inner.pipeline)
    scope.store([store for store in group.stores if store not in long], group.parallel)
