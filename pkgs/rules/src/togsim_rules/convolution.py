"""The gradients of a convolution, as convolutions and matrix products."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from togsim_graph_ir import Sliding
from togsim_rules.common import Rules, aten, per_axis


def _leading(x: Tensor, sizes: Sequence[int]) -> Tensor:
    """The first positions of the last axes."""
    return x[tuple(map(slice, (*x.shape[: -len(sizes)], *sizes)))]


def spread(x: Tensor, w: Tensor, sliding: Sliding, groups: int, sizes: Sequence[int]) -> Tensor:
    """The transposed convolution that has these spatial sizes."""
    rows = zip(sizes, x.shape[2:], sliding.strides, sliding.paddings, sliding.spans, strict=True)
    extra = [max(0, size - ((count - 1) * stride + span - 2 * padding)) for size, count, stride, padding, span in rows]
    whole = torch.convolution(x, w, None, sliding.strides, sliding.paddings, sliding.dilations, True, extra, groups)
    return _leading(whole, sizes)


@torch.library.custom_op("togsim::weight_gradient", mutates_args=())
def _on_arrays(
    image: Tensor,
    outputs: Tensor,
    filter_size: list[int],
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
    groups: int,
) -> Tensor:
    sliding = Sliding(tuple(filter_size), tuple(strides), tuple(paddings), tuple(dilations))
    return _from_patches(image, outputs, sliding, groups).contiguous()


@_on_arrays.register_fake
def _gradient_result(image: Tensor, outputs: Tensor, filter_size: list[int], *rest: Any) -> Tensor:
    return image.new_empty(outputs.shape[1], image.shape[1] // rest[-1], *filter_size)


WEIGHT_GRADIENT = torch.ops.togsim.weight_gradient


def _weight_gradient(image: Tensor, outputs: Tensor, sliding: Sliding, groups: int) -> Tensor:
    is_depthwise = groups > 1 and groups == image.shape[1] == outputs.shape[1]
    is_shift = all(1 in pair for pair in zip(sliding.strides, sliding.dilations, strict=True))
    if is_depthwise or not is_shift or image.dtype is torch.float64:
        return _from_patches(image, outputs, sliding, groups)
    gradient: Tensor = WEIGHT_GRADIENT(
        image, outputs, sliding.filter_size, sliding.strides, sliding.paddings, sliding.dilations, groups
    )
    return gradient


def _from_patches(image: Tensor, outputs: Tensor, sliding: Sliding, groups: int) -> Tensor:
    """Sums over every position of every image at once, so the input patches are first written as a matrix."""
    rank, batch = sliding.rank, image.shape[0]
    margins = [side for padding in reversed(sliding.paddings) for side in (padding, padding)]
    patches = functional.pad(image, margins) if any(margins) else image
    for axis, (span, stride, dilation) in enumerate(
        zip(sliding.spans, sliding.strides, sliding.dilations, strict=True)
    ):
        patches = patches.unfold(2 + axis, span, stride).narrow(2 + axis, 0, outputs.shape[2 + axis])[..., ::dilation]
    positions, filter_axes = range(2, 2 + rank), range(2 + rank, 2 + 2 * rank)
    shape = (outputs.shape[1], image.shape[1] // groups, *sliding.filter_size)
    if groups > 1 and groups == image.shape[1] == outputs.shape[1]:
        # A depthwise product would fill one row of an array.
        return (patches * outputs[(..., *[None] * rank)]).sum([0, *positions]).reshape(shape)
    depth = batch * outputs.shape[2:].numel()
    columns = patches.permute(1, *filter_axes, 0, *positions).reshape(groups, -1, depth)
    return torch.bmm(outputs.transpose(0, 1).reshape(groups, -1, depth), columns.mT).reshape(shape)


def _convolution_backward(
    grad: Tensor,
    x: Tensor,
    w: Tensor,
    bias_sizes: Sequence[int] | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    rank = x.ndim - 2
    sliding = Sliding(w.shape[2:], *(tuple(per_axis(values, rank)) for values in (stride, padding, dilation)))

    def of_input() -> Tensor:
        if not transposed:
            return spread(grad, w, sliding, groups, x.shape[2:])
        return _leading(
            torch.convolution(grad, w, None, stride, padding, dilation, False, [0] * rank, groups), x.shape[2:]
        )

    def of_weight() -> Tensor:
        if x.numel() == 0:
            return torch.zeros_like(w)
        return _weight_gradient(grad, x, sliding, groups) if transposed else _weight_gradient(x, grad, sliding, groups)

    def of_bias() -> Tensor:
        return grad.sum([0, *range(2, grad.ndim)])

    return tuple(of() if needed else None for of, needed in zip((of_input, of_weight, of_bias), wanted, strict=True))


RULES: Rules = {aten.convolution_backward.default: _convolution_backward}
