"""The input tile of a convolution or a pooling: a patch of the image, in which each filter position is an offset."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import sympy
from attrs import frozen

from togsim_graph_ir import Window
from togsim_ir import Axis, Loop, Tile, build_tile
from togsim_loops.geometry import axis_name


@frozen
class Slide:
    """A window with its loops over outputs and over the filter, and the outputs that a tile has room for.

    One that is `dense` loads the positions that its stride skips too.
    """

    window: Window
    outputs: Loop
    filter_loop: Loop
    size: int
    dense: bool = False

    @property
    def name(self) -> str:
        return axis_name(self.window.dim)

    @property
    def output_step(self) -> int:
        """Positions of the patch between two outputs. With a filter of one, those in between are not loaded."""
        return self.window.stride if self.filter_loop.tile > 1 or self.dense else 1

    def axis(self, size: int, step: int, first_position: int = 0) -> Axis:
        window = self.window
        start = (
            self.outputs * window.stride
            + self.filter_loop * window.dilation
            + (first_position * window.dilation - window.padding)
        )
        return Axis(size, window.input_stride, start, step, valid=(0, window.input_extent))

    def dense_axis(self) -> Axis:
        size = (self.size - 1) * self.output_step + (self.filter_loop.tile - 1) * self.window.dilation + 1
        return self.axis(size, self.window.stride // self.output_step)


@frozen
class Patch:
    """The last slide runs along the rows, where one filter position's inputs must be consecutive.

    With a stride, the filter's positions therefore fall into phases, each loaded as a tile of its own. `folded` loads a
    tile for every position instead, side by side on the lanes, which fills an array that few channels would leave idle.
    """

    lanes: int
    offset: int
    batches: Mapping[str, Axis]
    slides: Sequence[Slide]
    lane: tuple[str, Axis]
    folded: bool = False
    idle_lanes: int = 0

    @property
    def _period(self) -> int:
        """Filter positions this far apart are in the same phase."""
        window = self.slides[-1].window
        return window.stride // math.gcd(window.stride, window.dilation)

    @property
    def _shift(self) -> int:
        """Rows between two such filter positions."""
        window = self.slides[-1].window
        return window.dilation * self._period // window.stride

    @cached_property
    def tiles(self) -> list[Tile]:
        *outer, row = self.slides
        axes = {**self.batches, **{slide.name: slide.dense_axis() for slide in outer}, self.lane[0]: self.lane[1]}
        size = row.size + (0 if self.folded else (row.filter_loop.tile - 1) // self._period * self._shift)
        phases = self._period if row.dense else min(row.filter_loop.tile, self._period)
        return [
            build_tile(
                "inputs",
                self.lanes,
                {**axes, row.name: row.axis(size, row.window.stride, phase)},
                sram_order=[*axes, row.name],
                lane=self.lane[0],
                dram_offset=self.offset,
                idle_lanes=self.idle_lanes,
            )
            for phase in range(row.filter_loop.tile if self.folded else phases)
        ]

    @property
    def stacked(self) -> int:
        return 1 if self.folded else len(self.tiles)

    def start(self, number: int) -> int:
        """The element of the buffer at which one of the tiles starts."""
        return number * (self.lane[1].size if self.folded else self.tiles[0].elements)

    def output_slots(self, slide: Slide, tile: Tile) -> int:
        """Slots between the inputs of two neighbouring outputs."""
        return 1 if slide is self.slides[-1] else tile.slot_strides[slide.name] * slide.output_step

    def filter_slot(self, filter_positions: Sequence[sympy.Expr]) -> sympy.Expr:
        """The slot of the first output's input, for a filter position of each slide."""
        tile, last = self.tiles[0], filter_positions[-1]
        pairs = zip(self.slides[:-1], filter_positions, strict=False)
        slot = sympy.Add(
            *(
                filter_position * slide.window.dilation * tile.slot_strides[slide.name]
                for slide, filter_position in pairs
            )
        )
        if self._period == 1:
            return slot + last * self._shift
        return slot + sympy.Mod(last, self._period) * tile.slots + sympy.floor(last / self._period) * self._shift


def slides_of(
    windows: Sequence[Window], outputs: Sequence[Loop], sizes: Sequence[int], whole_filter: Sequence[bool]
) -> list[Slide]:
    """A tile takes all of a window's filter positions, or one at a time."""
    return [
        Slide(
            window, loop, Loop(f"tap{window.dim.serial}", window.filter_size, window.filter_size if whole else 1), size
        )
        for window, loop, size, whole in zip(windows, outputs, sizes, whole_filter, strict=True)
    ]
