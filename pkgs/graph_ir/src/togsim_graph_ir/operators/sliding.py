"""What convolution and pooling share: a window that slides over the last axes of a tensor."""

import math
from collections.abc import Sequence
from functools import partial, reduce

from attrs import frozen

from togsim_graph_ir.algebra import apply, at_least_zero, const, linear, load, template_result, true
from togsim_graph_ir.expr import Dim, Expr, Index
from togsim_graph_ir.templates import Operand, Stencil, Window
from togsim_target import CompilerTarget, DType, Number

# Each filter position of a stencil is an instruction of its own. Longer windows are loops.
MOST_UNROLLED_POSITIONS = 128


@frozen
class Sliding:
    """For each spatial axis: the filter's size, its stride, the padding in front, and its dilation."""

    filter_size: tuple[int, ...]
    strides: tuple[int, ...]
    paddings: tuple[int, ...]
    dilations: tuple[int, ...]

    @property
    def rank(self) -> int:
        return len(self.filter_size)

    @property
    def spans(self) -> list[int]:
        """How many positions a window reaches over."""
        return [
            (filter_positions - 1) * dilation + 1
            for filter_positions, dilation in zip(self.filter_size, self.dilations, strict=True)
        ]

    @property
    def unrolls(self) -> bool:
        return math.prod(self.filter_size) <= MOST_UNROLLED_POSITIONS

    def windows(
        self, dims: Sequence[Dim], extents: Sequence[int], strides: Sequence[int], weight_strides: Sequence[int]
    ) -> list[Window]:
        rows = zip(
            dims,
            strides,
            extents,
            self.filter_size,
            weight_strides,
            self.strides,
            self.dilations,
            self.paddings,
            strict=True,
        )
        return [Window(*row) for row in rows]


def plain(dim: Dim, stride: int) -> Window:
    return Window(dim, stride, dim.extent)


def longest_last(windows: Sequence[Window]) -> tuple[Window, ...]:
    """The last window runs along a vector's rows, which a short one would leave mostly empty."""
    last = max(reversed(windows), key=lambda window: min(window.dim.extent, 7))
    return (*(window for window in windows if window is not last), last)


def row_order(images: Window, spatial: Sequence[Window], target: CompilerTarget) -> tuple[Window, ...]:
    """A convolution's windows. Without `single_batch_conv`, the rows run along the batch even if it is one image."""
    if images.dim.extent == 1 and not target.optimizes("single_batch_conv"):
        return (*spatial, images)
    return longest_last([images, *spatial])


def stencil_inputs(stencil: Stencil) -> list[Expr]:
    count = math.prod(window.filter_size for window in stencil.windows)
    return [template_result(stencil.dims, stencil.dtype, number) for number in range(count)]


def position(window: Window, filter_position: Dim | Expr) -> Index:
    return linear([(window.dim, window.stride), (filter_position, window.dilation)], -window.padding)


def window_load(
    operand: Operand,
    dtype: DType,
    windows: Sequence[Window],
    filter_positions: Sequence[Dim],
    rest: Index,
    fill: Number,
) -> Expr:
    """The input under a filter whose positions are loop dimensions. `rest` is the remainder of its index."""
    positions = [
        position(window, filter_position) for window, filter_position in zip(windows, filter_positions, strict=True)
    ]
    pairs = list(zip(positions, windows, strict=True))
    limits = [index for at, window in pairs for index in (at, linear([(at, -1)], window.input_extent - 1))]
    guard = reduce(partial(apply, "and"), map(at_least_zero, limits), true())
    index = linear([(rest, 1), *((at, window.input_stride) for at, window in pairs)], operand.offset)
    return apply("where", guard, load(operand.buffer, dtype, index, guard), const(fill, dtype))
