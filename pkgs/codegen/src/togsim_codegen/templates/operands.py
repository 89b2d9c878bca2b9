"""Loads the two operands of a matmul, and says how the arrays walk them."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

from attrs import evolve, frozen

from togsim_codegen.packing import packed
from togsim_codegen.planner import Scope
from togsim_codegen.templates.tile_matmul import Level, PassShape, TileMatmul
from togsim_codegen.templates.windows import Patch, slides_of
from togsim_codegen.widths import vector_shape
from togsim_graph_ir import Contraction, ContractionDim, Dim, Operand
from togsim_ir import Axis, Loop, build_tile
from togsim_ir.axis import ceil_div
from togsim_ir.transfer import Direction
from togsim_loops.emission import ScratchpadBuffer
from togsim_loops.geometry import Geometry, axis_name
from togsim_loops.moves import Move
from togsim_target import CompilerTarget, DType


@frozen(eq=False)
class MatmulOperands:
    """`geometry` is that of the accumulator, and `loops` has K's loop too."""

    work: Contraction
    geometry: Geometry
    loops: Mapping[Dim, Loop]
    whole_filter: Sequence[bool]
    target: CompilerTarget
    idle_k_lanes: int = 0

    @cached_property
    def patch(self) -> Patch:
        work, loops = self.work, self.loops
        outputs, k = [loops[window.dim] for window in work.windows], loops[work.k.dim]
        slides = slides_of(work.windows, outputs, [loop.tile for loop in outputs], self.whole_filter)
        slides = [evolve(slide, dense=True) for slide in slides] if self.target.profile.tiles_as_gemmini else slides
        folds = not k.moves and 1 < slides[-1].filter_loop.tile <= self.target.pass_depth // k.tile
        return Patch(
            self.target.lanes,
            work.inputs.offset if work.inputs else 0,
            {axis_name(b.dim): Axis(loops[b.dim].tile, b.input_stride, loops[b.dim]) for b in self._varying("inputs")},
            slides,
            (k.name, Axis(k.tile, work.k.input_stride, k)),
            folded=folds and self.target.optimizes("multi_tile_conv"),
            idle_lanes=self.idle_k_lanes,
        )

    def _varying(self, role: str) -> list[ContractionDim]:
        """The batches along which an operand's tile has copies. One that is loaded and does not vary needs none."""
        work = self.work
        if work.routing or not (work.inputs if role == "inputs" else work.weights):
            return list(work.batches)
        return [each for each in work.batches if (each.input_stride if role == "inputs" else each.weight_stride)]

    @property
    def _weight_tiles(self) -> dict[str, int]:
        """How many array-wide tiles of weights there are along each batch and along N."""
        counts = {axis_name(batch.dim): self.loops[batch.dim].tile for batch in self.work.batches}
        n = self.work.n.dim
        return counts | {axis_name(n): ceil_div(self.geometry.size(n), self.geometry.layout.span(n))}

    @property
    def _uncut(self) -> "MatmulOperands":
        """The same operands in one tile each, of which ours are parts."""
        loops = {dim: evolve(loop, tile=loop.trips * loop.tile) for dim, loop in self.loops.items()}
        geometry = evolve(self.geometry, loops={dim: loops[dim] for dim in self.geometry.loops})
        return evolve(self, geometry=geometry, loops=loops, whole_filter=[True] * len(self.whole_filter))

    def _loops_within(self, spad: ScratchpadBuffer) -> dict[Loop, int]:
        """For each loop that does not move an operand's buffer, the elements that a position moves within it."""
        tile, filter_positions = spad.layout, (slide.filter_loop for slide in self.patch.slides)
        return {
            loop: tile.slot_strides[loop.name] * (1 if loop.name == tile.lane else tile.lanes)
            for loop in (*self.loops.values(), *filter_positions)
            if spad.fully_resident and loop.trips > 1 and loop.name in tile.axes
        }

    def _packed(self, move: Move, across: Dim) -> Move:
        if not self.work.format.is_plain:
            return move
        loops = (*self.loops.values(), *(slide.filter_loop for slide in self.patch.slides))
        return packed(move, {loop.name: loop for loop in loops}, self.loops[self.work.k.dim], self.loops[across])

    def geometry_of(self, role: str, widest: int) -> Geometry:
        """In which a tile of an operand is laid out as the arrays take it."""
        layout, k = self.geometry.layout, self.work.k.dim
        if role == "inputs":
            layout = evolve(layout, lane=k, idle_lanes=self.idle_k_lanes)
        else:
            layout = evolve(layout, shape=vector_shape(self.loops[k].tile, widest, self.target, exact=True), row=k)
        return Geometry(layout, {dim: self.loops[dim] for dim, _ in self.work.strides_of(role)})

    def load_inputs(
        self, scope: Scope, source: Operand, fully_resident: bool = False, sub_tiles: bool = False
    ) -> ScratchpadBuffer:
        """A `fully_resident` operand is loaded whole before any work starts. `sub_tiles` are one array deep."""
        patch = (self._uncut if fully_resident else self).patch
        layout = evolve(patch.tiles[0], name=f"inputs{len(scope.buffers)}")
        rounds = ceil_div(patch.lane[1].size, layout.active_lanes)
        # A sub-tile is a run of slots, so K has to be the outermost axis that has any length.
        is_cut = (
            sub_tiles
            and not fully_resident
            and len(patch.tiles) == 1
            and layout.slot_strides[layout.lane] * rounds == layout.slots
        )
        parts = rounds if is_cut else 1
        spad = scope.pipeline.allocate(layout, self.work.dtype, frozenset(), True, patch.stacked, parts, fully_resident)
        sub_tile = tuple(axis.size // (parts if name == layout.lane else 1) for name, axis in layout.axes.items())
        for number, tile in enumerate(patch.tiles):
            move = Move(
                Direction.LOAD,
                scope.arguments[source.buffer],
                tile,
                spad,
                patch.start(number),
                sub_tile=sub_tile if parts > 1 else None,
            )
            is_matrix = not fully_resident and all(window.is_plain for window in self.work.windows)
            scope.pipeline.prefetched.append(self._packed(move, self.work.windows[-1].dim) if is_matrix else move)
        return scope.keep(spad)

    def load_weights(
        self, scope: Scope, source: Operand, sub_tiles: bool, fully_resident: bool = False
    ) -> ScratchpadBuffer:
        """In sub-tiles, the first columns are multiplied while the others are still on their way."""
        return (self._uncut if fully_resident else self)._load_weights(
            scope, source, sub_tiles and not fully_resident, fully_resident
        )

    def _load_weights(self, scope: Scope, source: Operand, sub_tiles: bool, fully_resident: bool) -> ScratchpadBuffer:
        work, (k, depth_axis) = self.work, self.patch.lane
        axes = {
            axis_name(part.dim): Axis(self.geometry.size(part.dim), part.weight_stride, self.loops[part.dim])
            for part in (*self._varying("weights"), work.n)
        }
        for slide in self.patch.slides:
            if slide.window.filter_size > 1:
                axes[slide.filter_loop.name] = Axis(
                    slide.filter_loop.tile, slide.window.weight_stride, slide.filter_loop
                )
        step = work.format.weight_step
        axes[k] = Axis(depth_axis.size // step, work.k.weight_stride, depth_axis.loop, divisor=step)
        name, lane = f"weights{len(scope.buffers)}", axis_name(work.n.dim)
        tile = build_tile(
            name, self.target.lanes, axes, list(axes), lane, 1, source.offset, self.geometry.layout.idle_lanes
        )
        counts = {name: count for name, count in self._weight_tiles.items() if sub_tiles and name in axes}
        num_subtiles = math.prod(counts.values())
        spad = scope.pipeline.allocate(
            tile,
            work.format.weights,
            frozenset(),
            loaded=True,
            num_subtiles=num_subtiles,
            fully_resident=fully_resident,
        )
        sub_tile = tuple(axis.size // counts.get(name, 1) for name, axis in axes.items()) if num_subtiles > 1 else None
        move = Move(Direction.LOAD, scope.arguments[source.buffer], tile, spad, channel=1, sub_tile=sub_tile)
        scope.pipeline.prefetched.append(self._packed(move, work.n.dim))
        return scope.keep(spad)

    def load_sides(self, scope: Scope, weights: ScratchpadBuffer, inputs: ScratchpadBuffer) -> list[ScratchpadBuffer]:
        """Each is laid out as its operand is, with less of K."""
        work, (k, depth), lanes, step = self.work, self.patch.lane, self.target.lanes, self.work.format.side_step
        buffers = []
        for side, spad, across in zip(work.sides, (weights, inputs), work.side_dims, strict=False):
            tile, name = spad.layout, axis_name(across)
            axes = {
                name: evolve(tile.axes[name], dram_stride=side.stride),
                k: Axis(depth.size // step, side.k_stride, depth.loop, divisor=step),
            }
            idle = lanes - tile.active_lanes // step if tile.lane == k else tile.idle_lanes
            order = [k, name] if tile.lane == k else [name, k]
            own = build_tile(f"side{len(scope.buffers)}", lanes, axes, order, tile.lane, 1, side.operand.offset, idle)
            kept = scope.pipeline.allocate(own, DType.U8, frozenset(), loaded=True, num_subtiles=spad.num_subtiles)
            sub_tile = (axes[name].size // spad.num_subtiles, axes[k].size) if spad.num_subtiles > 1 else None
            source = scope.arguments[side.operand.buffer]
            scope.pipeline.prefetched.insert(0, Move(Direction.LOAD, source, own, kept, channel=2, sub_tile=sub_tile))
            buffers.append(scope.keep(kept))
        return buffers

    def matmul(
        self,
        inputs: ScratchpadBuffer,
        weights: ScratchpadBuffer,
        accumulator: ScratchpadBuffer,
        sides: Sequence[ScratchpadBuffer] = (),
    ) -> TileMatmul:
        x, w, y = (spad.layout.slot_strides for spad in (inputs, weights, accumulator))
        outer = [Level(count, x.get(name, 0), w.get(name, 0), y[name]) for name, count in self._weight_tiles.items()]
        lanes, (name, axis) = self.target.lanes - self.idle_k_lanes, self.patch.lane
        kind, rounds = self.work.format, ceil_div(axis.size, lanes)
        planes = next(count for count in range(kind.most_planes(self.target), 0, -1) if rounds % count == 0)
        inner = [Level(rounds // planes, x[name] * planes, lanes * planes // kind.weight_step, 0)]
        k = axis.size * len(self.patch.tiles) if self.patch.folded else min(axis.size, lanes)
        within = {spad: self._loops_within(spad) for spad in (inputs, weights)}
        summed = (self.loops[self.work.k.dim], *(slide.filter_loop for slide in self.patch.slides))
        is_whole = not any(loop.moves for loop in summed)
        return TileMatmul(
            self.patch,
            inputs,
            weights,
            accumulator,
            outer,
            inner,
            PassShape(kind, k, planes),
            within,
            is_whole,
            self.target,
            sides,
        )
