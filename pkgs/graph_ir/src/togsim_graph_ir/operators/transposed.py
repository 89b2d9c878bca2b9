"""Transposed convolution, with no zeros stuffed into its input.

The outputs that are one stride apart form a phase. All of them meet the same taps, so a phase is an ordinary
convolution with stride 1, whose weights are those taps from last to first.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, product

from attrs import evolve, frozen

from togsim_graph_ir.algebra import const, linear
from togsim_graph_ir.expr import Dim, Expr
from togsim_graph_ir.group import Group
from togsim_graph_ir.operators.products import convolved
from togsim_graph_ir.operators.sliding import Sliding, plain, row_order
from togsim_graph_ir.operators.workspace import Workspace
from togsim_graph_ir.templates import Contraction, ContractionDim, Operand, Window
from togsim_graph_ir.view import View


@frozen
class _Phases:
    """Neighbouring phases of one axis, which differ only in that each starts one output and one tap further on."""

    phases: ContractionDim
    window: Window
    position: Expr
    weight_offset: int


def _phases_of(whole: Window) -> Iterator[_Phases]:
    """In `whole`, tap t of input o adds to output `o * stride + t * dilation - padding`."""
    stride, dilation = whole.stride, whole.dilation
    period, step = stride // math.gcd(stride, dilation), dilation // math.gcd(stride, dilation)

    def form(phase: int) -> tuple[int, int, int, int]:
        """Its outputs, its taps, its padding, and its last tap less its own number."""
        taps = [tap for tap in range(whole.taps) if (phase + whole.padding - tap * dilation) % stride == 0]
        outputs = len(range(phase, whole.dim.extent, stride))
        if not taps:
            return outputs, 0, 0, 0
        return outputs, len(taps), (taps[-1] * dilation - phase - whole.padding) // stride, taps[-1] - phase

    for (outputs, taps, padding, last_tap), run in groupby(range(min(stride, whole.dim.extent)), form):
        first, *others = run
        phase, output = Dim.fresh(1 + len(others)), Dim.fresh(outputs)
        backwards = -period * whole.weight_stride if taps > 1 else 0
        window = evolve(whole, dim=output, taps=taps, weight_stride=backwards, stride=1, dilation=step, padding=padding)
        position = linear([(output, stride), (phase, 1)], first)
        yield _Phases(
            ContractionDim(phase, 0, whole.weight_stride), window, position, (first + last_tap) * whole.weight_stride
        )


def transposed_convolution(
    sliding: Sliding, groups: int, space: Workspace, out: View, x: View, w: View, bias: View | None = None
) -> list[Group]:
    """The weights have the input channels first."""
    image, group = Dim.fresh(out.sizes[0]), Dim.fresh(groups)
    column, depth = Dim.fresh(w.sizes[1]), Dim.fresh(w.sizes[0] // groups)
    channel = linear([(group, column.extent), (column, 1)])
    added = bias.load([channel]) if bias else None

    def one(axes: Sequence[_Phases]) -> Group:
        batches = [ContractionDim(group, depth.extent * x.strides[1], depth.extent * w.strides[0])]
        work = Contraction(
            x.operand,
            Operand(w.buffer, w.offset + sum(axis.weight_offset for axis in axes)),
            x.dtype,
            batches=tuple(batch for batch in (*batches, *(axis.phases for axis in axes)) if batch.dim.extent > 1),
            windows=row_order(plain(image, x.strides[0]), [axis.window for axis in axes], space.target),
            column=ContractionDim(column, 0, w.strides[1]),
            depth=ContractionDim(depth, x.strides[1], w.strides[0]),
        )
        positions: list[Dim | Expr] = [image, channel, *(axis.position for axis in axes)]
        if work.taps == 0:
            return Group(work.output_dims, (), (out.store(positions, added or const(0, out.dtype)),))
        return convolved(work, groups, out, positions, added)

    wholes = sliding.windows([Dim.fresh(size) for size in out.sizes[2:]], x.sizes[2:], x.strides[2:], w.strides[2:])
    return [one(axes) for axes in product(*map(_phases_of, wholes))]
