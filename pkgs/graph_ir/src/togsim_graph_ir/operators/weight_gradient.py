"""The gradient of a convolution's weights, with no matrix of patches.

The images and their gradients are copied into planes of one pitch, with zeros around. A filter position is then a
plain shift along the flattened planes, and the gradient is a matmul whose K runs over all of those.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial, reduce
from itertools import product

from attrs import evolve, frozen

from togsim_graph_ir.algebra import apply, at_least_zero, const, linear, template_result, true
from togsim_graph_ir.expr import Dim
from togsim_graph_ir.group import Group
from togsim_graph_ir.operators.sliding import Sliding, plain
from togsim_graph_ir.operators.workspace import Workspace
from togsim_graph_ir.templates import Contraction, ContractionDim, Operand
from togsim_graph_ir.view import View


def padded_copy(out: View, x: View, margins: Sequence[int]) -> Group:
    """`x` lies so far into each of the last axes of `out`, which cuts it short or is zero around it."""
    dims = [Dim.fresh(size) for size in out.sizes]
    positions = [
        linear([(dim, 1)], -margin)
        for dim, margin in zip(dims, [0] * (len(dims) - len(margins)) + [*margins], strict=True)
    ]
    limits = (
        limit for at, size in zip(positions, x.sizes, strict=True) for limit in (at, linear([(at, -1)], size - 1))
    )
    inside = reduce(partial(apply, "and"), map(at_least_zero, limits), true())
    return Group(
        tuple(dims), (), (out.store(dims, apply("where", inside, x.load(positions, inside), const(0, x.dtype))),)
    )


def _channels_first(space: Workspace, like: View, sizes: Sequence[int]) -> View:
    """A new tensor with the batch and channels of another, whose images lie together for each channel."""
    images, channels = like.sizes[:2]
    new = space.temporary(like.dtype, (channels, images, *sizes))
    return evolve(new, sizes=(images, channels, *sizes), strides=(new.strides[1], new.strides[0], *new.strides[2:]))


@frozen
class _Taps:
    """Filter positions `(first + shift) * stride + phase` of one axis."""

    first: int
    shift: Dim
    phase: Dim


def _taps(filter_size: int, stride: int) -> Iterator[_Taps]:
    whole, left = divmod(filter_size, stride)
    if whole:
        yield _Taps(0, Dim.fresh(whole), Dim.fresh(stride))
    if left:
        yield _Taps(whole, Dim.fresh(1), Dim.fresh(left))


def _split(x: View, planes: View, sliding: Sliding, space: Workspace) -> list[Group]:
    """A stride cuts the padded image into a plane for each phase.

    Those of the outer axes take whole rows. The last axis is cut afterwards, along all rows at once.
    """
    rank, (*strides, last) = sliding.rank, sliding.strides
    channels, *phases, columns = planes.sizes[: 1 + rank]
    sizes = (*planes.sizes[1 + rank : -1], planes.sizes[-1] * last)
    rows = planes if last == 1 else space.temporary(x.dtype, (channels, *phases, 1, *sizes))
    steps = []
    for numbers in product(*map(range, phases)):
        source, margins = x, []
        for axis, (phase, stride, padding) in enumerate(zip(numbers, strides, sliding.paddings, strict=False), 2):
            margin, first = divmod(phase - padding, stride)
            source = _every(source, axis, first, stride)
            margins.append(-margin)
        offset = sum(map(operator.mul, numbers, rows.strides[1:]))
        order = (rows.strides[1 + rank], rows.strides[0], *rows.strides[2 + rank :])
        plane = View(rows.buffer, x.dtype, (sizes[0], channels, *sizes[1:]), order, offset)
        steps.append(padded_copy(plane, source, [*margins, sliding.paddings[-1]]))
    if last > 1:
        length = math.prod(sizes) // last
        source = View(rows.buffer, x.dtype, (channels * math.prod(phases), columns, length), (length * last, 1, last))
        steps.append(
            padded_copy(evolve(source, buffer=planes.buffer, strides=(columns * length, length, 1)), source, [])
        )
    return steps


def _every(x: View, axis: int, first: int, step: int) -> View:
    sizes, strides = list(x.sizes), list(x.strides)
    sizes[axis], strides[axis] = len(range(first, sizes[axis], step)), strides[axis] * step
    return evolve(x, sizes=tuple(sizes), strides=tuple(strides), offset=x.offset + first * x.strides[axis])


def weight_gradient(sliding: Sliding, groups: int, space: Workspace, out: View, x: View, grad: View) -> list[Group]:
    """No axis may have both a stride and a dilation."""
    rank, strides = sliding.rank, sliding.strides
    pitches = [
        count + (span - 1) // stride for count, span, stride in zip(grad.sizes[2:], sliding.spans, strides, strict=True)
    ]
    phases = [min(pair) for pair in zip(strides, sliding.filter_size, strict=True)]
    grads, planes = (
        _channels_first(space, grad, pitches),
        space.temporary(x.dtype, (x.sizes[1], *phases, x.sizes[0], *pitches)),
    )
    steps = [padded_copy(grads, grad, [0] * rank)]
    plane_strides, position_strides = planes.strides[1 : 1 + rank], planes.strides[2 + rank :]
    steps += _split(x, planes, sliding, space)
    reach = sum(
        (pitch - count) * stride for pitch, count, stride in zip(pitches, grad.sizes[2:], position_strides, strict=True)
    )
    depth = x.sizes[0] * math.prod(pitches) - reach
    for axes in product(*map(_taps, sliding.filter_size, strides)):
        group, n, channel = Dim.fresh(groups), Dim.fresh(out.sizes[0] // groups), Dim.fresh(out.sizes[1])
        shifts = [dilation * stride for dilation, stride in zip(sliding.dilations, position_strides, strict=True)]
        windows = [
            plain(dim, stride)
            for taps, shift, plane in zip(axes, shifts, plane_strides, strict=True)
            for dim, stride in ((taps.phase, plane), (taps.shift, shift))
            if dim.extent > 1
        ]
        batch = ContractionDim(group, channel.extent * planes.strides[0], n.extent * grads.strides[1])
        work = Contraction(
            Operand(planes.buffer, sum(taps.first * shift for taps, shift in zip(axes, shifts, strict=True))),
            grads.operand,
            x.dtype,
            batches=(batch,) if groups > 1 else (),
            windows=(*windows, plain(channel, planes.strides[0])),
            n=ContractionDim(n, 0, grads.strides[1]),
            k=ContractionDim(Dim.fresh(depth), 1, 1),
            useful=Fraction(x.sizes[0] * math.prod(grad.sizes[2:]), depth),
        )
        places = (
            linear([(taps.shift, stride), (taps.phase, 1)], taps.first * stride)
            for taps, stride in zip(axes, strides, strict=True)
        )
        store = out.store(
            [linear([(group, n.extent), (n, 1)]), channel, *places],
            template_result(work.output_dims, work.accumulator_dtype),
        )
        steps.append(Group(work.output_dims, (), (store,), work))
    return steps
