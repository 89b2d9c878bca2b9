"""Stages the two factors of a product, and says how the arrays walk them."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

from attrs import evolve, frozen

from togsim_codegen.emission import Staged
from togsim_codegen.geometry import Geometry, axis_name
from togsim_codegen.moves import Move
from togsim_codegen.planner import Scope
from togsim_codegen.templates.product import Level, Product
from togsim_codegen.templates.windows import Patch, slides_of
from togsim_graph_ir import Contraction, Dim, Operand
from togsim_ir import Axis, Loop, build_tile
from togsim_ir.axis import ceil_div
from togsim_ir.transfer import Direction
from togsim_target import CompilerTarget


@frozen(eq=False)
class Factors:
    """`geometry` is that of the sums, and `loops` has the depth's loop too."""

    work: Contraction
    geometry: Geometry
    loops: Mapping[Dim, Loop]
    whole_taps: Sequence[bool]
    target: CompilerTarget

    @cached_property
    def patch(self) -> Patch:
        work, loops = self.work, self.loops
        outputs, depth = [loops[window.dim] for window in work.windows], loops[work.depth.dim]
        slides = slides_of(work.windows, outputs, [loop.tile for loop in outputs], self.whole_taps)
        folds = not depth.moves and 1 < slides[-1].taps.tile <= self.target.sa_rows // depth.tile
        return Patch(
            self.target.lanes,
            work.inputs.offset if work.inputs else 0,
            {axis_name(b.dim): Axis(loops[b.dim].tile, b.input_stride, loops[b.dim]) for b in work.batches},
            slides,
            (depth.name, Axis(depth.tile, work.depth.input_stride, depth)),
            folded=folds and self.target.optimizes("multi_tile_conv"),
        )

    @property
    def _weight_tiles(self) -> dict[str, int]:
        """How many array-wide tiles of weights there are along each batch and along the columns."""
        counts = {axis_name(batch.dim): self.loops[batch.dim].tile for batch in self.work.batches}
        column = self.work.column.dim
        return counts | {axis_name(column): ceil_div(self.geometry.size(column), self.target.lanes)}

    @property
    def _uncut(self) -> "Factors":
        """The same factors in one tile each, of which ours are parts."""
        loops = {dim: evolve(loop, tile=loop.trips * loop.tile) for dim, loop in self.loops.items()}
        geometry = evolve(self.geometry, loops={dim: loops[dim] for dim in self.geometry.loops})
        return evolve(self, geometry=geometry, loops=loops, whole_taps=[True] * len(self.whole_taps))

    def _loops_within(self, staged: Staged) -> dict[Loop, int]:
        """For each of our loops that does not move a factor's buffer, the elements that a position moves within it."""
        tile, taps = staged.layout, (slide.taps for slide in self.patch.slides)
        return {
            loop: tile.slot_strides[loop.name] * (1 if loop.name == tile.lane else tile.lanes)
            for loop in (*self.loops.values(), *taps)
            if staged.held and loop.trips > 1 and loop.name in tile.axes
        }

    def load_inputs(self, scope: Scope, source: Operand, held: bool = False) -> Staged:
        """A `held` factor is loaded whole before any work starts."""
        patch = (self._uncut if held else self).patch
        layout = evolve(patch.tiles[0], name=f"inputs{len(scope.buffers)}")
        staged = scope.pipeline.stage(
            layout, self.work.dtype, frozenset(), loaded=True, stacked=patch.stacked, held=held
        )
        for number, tile in enumerate(patch.tiles):
            scope.pipeline.prefetched.append(Move(Direction.LOAD, source.buffer, tile, staged, patch.start(number)))
        return scope.keep(staged)

    def load_weights(self, scope: Scope, source: Operand, sub_tiles: bool, held: bool = False) -> Staged:
        """In sub-tiles, the first columns are multiplied while the others are still on their way."""
        return (self._uncut if held else self)._load_weights(scope, source, sub_tiles and not held, held)

    def _load_weights(self, scope: Scope, source: Operand, sub_tiles: bool, held: bool) -> Staged:
        work, (depth, depth_axis) = self.work, self.patch.lane
        axes = {
            axis_name(part.dim): Axis(self.geometry.size(part.dim), part.weight_stride, self.loops[part.dim])
            for part in (*work.batches, work.column)
        }
        for slide in self.patch.slides:
            if slide.window.taps > 1:
                axes[slide.taps.name] = Axis(slide.taps.tile, slide.window.weight_stride, slide.taps)
        axes[depth] = Axis(depth_axis.size, work.depth.weight_stride, depth_axis.loop)
        name, lane = f"weights{len(scope.buffers)}", axis_name(work.column.dim)
        tile = build_tile(name, self.target.lanes, axes, list(axes), lane, dram_offset=source.offset)
        counts = self._weight_tiles if sub_tiles else {}
        pieces = math.prod(counts.values())
        staged = scope.pipeline.stage(tile, work.dtype, frozenset(), loaded=True, pieces=pieces, held=held)
        sub_tile = tuple(axis.size // counts.get(name, 1) for name, axis in axes.items()) if pieces > 1 else None
        scope.pipeline.prefetched.append(
            Move(Direction.LOAD, source.buffer, tile, staged, channel=1, sub_tile=sub_tile)
        )
        return scope.keep(staged)

    def product(self, inputs: Staged, weights: Staged, sums: Staged) -> Product:
        x, w, y = (staged.layout.slot_strides for staged in (inputs, weights, sums))
        outer = [Level(count, x.get(name, 0), w[name], y[name]) for name, count in self._weight_tiles.items()]
        lanes, (name, axis) = self.target.lanes, self.patch.lane
        inner = [Level(ceil_div(axis.size, lanes), x[name], lanes, 0)]
        depth = axis.size * len(self.patch.tiles) if self.patch.folded else min(axis.size, lanes)
        within = {staged: self._loops_within(staged) for staged in (inputs, weights)}
        return Product(self.patch, inputs, weights, sums, outer, inner, depth, within, self.target)
