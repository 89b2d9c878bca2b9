"""Transposed convolution, with no zeros stuffed into its input.

The outputs that are one stride apart form a phase. All of them meet the same filter positions, so a phase is an
ordinary convolution with stride 1, whose weights are those positions' from last to first.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, product

from attrs import evolve, frozen

from togsim_graph_ir.algebra import const, linear
from togsim_graph_ir.expr import Dim, Expr
from togsim_graph_ir.group import Group
from togsim_graph_ir.operators.contractions import convolved
from togsim_graph_ir.operators.sliding import Sliding, plain, row_order
from togsim_graph_ir.operators.workspace import Workspace
from togsim_graph_ir.templates import Contraction, ContractionDim, Operand, Window
from togsim_graph_ir.view import View


@frozen
class _Phases:
    """Neighbouring phases of one axis, each of which starts one output and one filter position further on."""

    phases: ContractionDim
    window: Window
    position: Expr
    weight_offset: int


def _phases_of(whole: Window) -> Iterator[_Phases]:
    """In `whole`, filter position t of input o adds to output `o * stride + t * dilation - padding`."""
    stride, dilation = whole.stride, whole.dilation
    period, step = stride // math.gcd(stride, dilation), dilation // math.gcd(stride, dilation)

    def form(phase: int) -> tuple[int, int, int, int]:
        """Its outputs, its filter positions, its padding, and its last filter position less its own number."""
        filter_positions = [
            filter_position
            for filter_position in range(whole.filter_size)
            if (phase + whole.padding - filter_position * dilation) % stride == 0
        ]
        outputs = len(range(phase, whole.dim.extent, stride))
        if not filter_positions:
            return outputs, 0, 0, 0
        return (
            outputs,
            len(filter_positions),
            (filter_positions[-1] * dilation - phase - whole.padding) // stride,
            filter_positions[-1] - phase,
        )

    for (outputs, filter_positions, padding, last_position), run in groupby(range(min(stride, whole.dim.extent)), form):
        first, *others = run
        phase, output = Dim.fresh(1 + len(others)), Dim.fresh(outputs)
        backwards = -period * whole.weight_stride if filter_positions > 1 else 0
        window = evolve(
            whole,
            dim=output,
            filter_size=filter_positions,
            weight_stride=backwards,
            stride=1,
            dilation=step,
            padding=padding,
        )
        position = linear([(output, stride), (phase, 1)], first)
        yield _Phases(
            ContractionDim(phase, 0, whole.weight_stride),
            window,
            position,
            (first + last_position) * whole.weight_stride,
        )


def transposed_convolution(
    sliding: Sliding, groups: int, space: Workspace, out: View, x: View, w: View, bias: View | None = None
) -> list[Group]:
    """The weights have the input channels first."""
    image, group = Dim.fresh(out.sizes[0]), Dim.fresh(groups)
    n, k = Dim.fresh(w.sizes[1]), Dim.fresh(w.sizes[0] // groups)
    channel = linear([(group, n.extent), (n, 1)])
    added = bias.load([channel]) if bias else None

    def one(axes: Sequence[_Phases]) -> Group:
        batches = [ContractionDim(group, k.extent * x.strides[1], k.extent * w.strides[0])]
        work = Contraction(
            x.operand,
            Operand(w.buffer, w.offset + sum(axis.weight_offset for axis in axes)),
            x.dtype,
            batches=tuple(batch for batch in (*batches, *(axis.phases for axis in axes)) if batch.dim.extent > 1),
            windows=row_order(plain(image, x.strides[0]), [axis.window for axis in axes], space.target),
            n=ContractionDim(n, 0, w.strides[1]),
            k=ContractionDim(k, x.strides[1], w.strides[0]),
        )
        positions: list[Dim | Expr] = [image, channel, *(axis.position for axis in axes)]
        if work.filter_size == 0:
            return Group(work.output_dims, (), (out.store(positions, added or const(0, out.dtype)),))
        return convolved(work, groups, out, positions, added)

    wholes = sliding.windows([Dim.fresh(size) for size in out.sizes[2:]], x.sizes[2:], x.strides[2:], w.strides[2:])
    # The first phase has to fetch the inputs, which the one with most filter positions hides best.
    phases = sorted(product(*map(_phases_of, wholes)), key=lambda axes: -math.prod(x.window.filter_size for x in axes))
    return [one(axes) for axes in phases]
