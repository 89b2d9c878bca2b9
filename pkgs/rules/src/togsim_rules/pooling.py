"""Max pooling, adaptive pooling, and the gradients of pooling."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from togsim_graph_ir import Sliding
from togsim_rules.common import Rules, along, aten, per_axis, prims, widened
from togsim_rules.convolution import spread

# Inductor keeps the place of a maximum as an offset within windows of at most so many elements.
_LARGEST_WINDOW = 25


def _average_backward(
    rank: int,
    grad: Tensor,
    x: Tensor,
    filter_size: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
) -> Tensor:
    """Each window spreads its share evenly, as a depthwise transposed convolution with weights of one does."""
    sliding = Sliding(*(tuple(per_axis(values, rank)) for values in (filter_size, stride or filter_size, padding, 1)))
    shares = widened(grad) / (divisor or 1)
    for axis in range(-rank, 0) if divisor is None else ():
        margin = sliding.paddings[axis] if count_include_pad else 0
        starts = torch.arange(grad.shape[axis]) * sliding.strides[axis] - sliding.paddings[axis]
        counts = (starts + sliding.filter_size[axis]).clamp(max=x.shape[axis] + margin) - starts.clamp(min=-margin)
        shares = shares / along(counts, axis, grad.ndim)
    channels = x.shape[-rank - 1]
    images = shares.reshape(-1, *grad.shape[-rank - 1 :])
    ones = shares.new_ones(channels, 1, *sliding.filter_size)
    return spread(images, ones, sliding, channels, x.shape[-rank:]).reshape(x.shape).to(x.dtype)


def _max(
    rank: int,
    x: Tensor,
    filter_size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] | int = 0,
    dilation: Sequence[int] | int = 1,
    ceil_mode: bool = False,
) -> Any:
    """Inductor's own rule would import all of its lowerings, which a graph that is in the cache does not need."""
    size, *rest = (list(per_axis(values, rank)) for values in (filter_size, stride or filter_size, padding, dilation))
    if math.prod(size) > _LARGEST_WINDOW:
        return NotImplemented
    values, offsets = prims._low_memory_max_pool_with_offsets(x, size, *rest, ceil_mode)
    return values, prims._low_memory_max_pool_offsets_to_indices(offsets, size, x.shape[-rank:], *rest)


def _windows(count: int, extent: int) -> tuple[Tensor, Tensor]:
    """Where each of `count` adaptive windows over `extent` positions starts and stops."""
    numbers = torch.arange(count)
    return numbers * extent // count, ((numbers + 1) * extent + count - 1) // count


def _taken(x: Tensor, axis: int, places: Tensor) -> Tensor:
    """The axes of `places` take the place of `axis`."""
    result: Tensor = aten.index(x, [*[None] * (axis % x.ndim), places])
    return result


def _window_sums(x: Tensor, axis: int, count: int) -> Tensor:
    """`axis` is negative."""
    extent = x.shape[axis]
    if extent % count == 0:
        return torch.unflatten(x, axis, (count, extent // count)).sum(axis)
    starts, stops = _windows(count, extent)
    longest = max(-(-(number + 1) * extent // count) - number * extent // count for number in range(count))
    places = starts[:, None] + torch.arange(longest)
    taken = _taken(x, axis, places.clamp(max=extent - 1))
    return torch.where((places < stops[:, None])[(..., *[None] * (-1 - axis))], taken, 0).sum(axis)


def _per_position(sums: Tensor, axis: int, extent: int) -> Tensor:
    if extent % sums.shape[axis] == 0:
        return sums / (extent // sums.shape[axis])
    starts, stops = _windows(sums.shape[axis], extent)
    return sums / along(stops - starts, axis, sums.ndim)


def _adaptive_average(x: Tensor, sizes: Sequence[int]) -> Tensor:
    rank = len(sizes)
    if 0 in sizes or x.numel() == 0:
        return x.new_empty(*x.shape[:-rank], *sizes)
    if all(extent % size == 0 for extent, size in zip(x.shape[-rank:], sizes, strict=True)):
        filter_size = [extent // size for extent, size in zip(x.shape[-rank:], sizes, strict=True)]
        pooled: Tensor = (aten.avg_pool2d if rank == 2 else aten.avg_pool3d)(x, filter_size)
        return pooled
    means = widened(x)
    for axis in range(-rank, 0):
        means = _per_position(_window_sums(means, axis, sizes[axis]), axis, x.shape[axis])
    return means.to(x.dtype)


def _adaptive_average_backward(rank: int, grad: Tensor, x: Tensor) -> Tensor:
    """The windows that hold a position are themselves an adaptive window, over the outputs."""
    if grad.numel() == 0:
        return torch.zeros_like(x)
    shares = widened(grad)
    for axis in range(-rank, 0):
        shares = _window_sums(_per_position(shares, axis, x.shape[axis]), axis, x.shape[axis])
    return shares.to(x.dtype)


def _adaptive_max(x: Tensor, sizes: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Takes the axes from the last, so that the first of equal maxima wins, in row-major order."""
    rank = len(sizes)
    if 0 in sizes or x.numel() == 0:
        return x.new_empty(*x.shape[:-rank], *sizes), x.new_empty(*x.shape[:-rank], *sizes, dtype=torch.int64)
    values, places = x, torch.arange(math.prod(x.shape[-rank:])).view(x.shape[-rank:]).expand(x.shape)
    for axis in range(-1, -rank - 1, -1):
        extent, count = x.shape[axis], sizes[axis]
        starts, stops = _windows(count, extent)
        if extent % count == 0:
            windows = torch.unflatten(values, axis, (count, extent // count))
        else:
            # A short window repeats its last element, which changes neither the maximum nor its first place.
            taken = torch.minimum(starts[:, None] + torch.arange(extent // count + 2), stops[:, None] - 1)
            windows = _taken(values, axis, taken)
        values, offsets = windows.max(axis)
        places = places.gather(axis, along(starts, axis, x.ndim) + offsets)
    return values, places


def _to_maxima(rank: int, grad: Tensor, x: Tensor, *rest: Tensor) -> Tensor:
    """The last argument has the place of each maximum."""
    zeros = widened(torch.zeros_like(x, memory_format=torch.contiguous_format)).flatten(-rank)
    return zeros.scatter_add(-1, rest[-1].flatten(-rank), widened(grad).flatten(-rank)).view(x.shape).to(x.dtype)


RULES: Rules = {
    aten.avg_pool2d_backward.default: partial(_average_backward, 2),
    aten.avg_pool3d_backward.default: partial(_average_backward, 3),
    aten.max_pool2d_with_indices.default: partial(_max, 2),
    aten.max_pool3d_with_indices.default: partial(_max, 3),
    aten._adaptive_avg_pool2d.default: _adaptive_average,
    aten._adaptive_avg_pool3d.default: _adaptive_average,
    aten._adaptive_avg_pool2d_backward.default: partial(_adaptive_average_backward, 2),
    aten._adaptive_avg_pool3d_backward.default: partial(_adaptive_average_backward, 3),
    aten.adaptive_max_pool2d.default: _adaptive_max,
    aten.adaptive_max_pool3d.default: _adaptive_max,
    aten.max_pool3d_with_indices_backward.default: partial(_to_maxima, 3),
    aten.adaptive_max_pool2d_backward.default: partial(_to_maxima, 2),
    aten.adaptive_max_pool3d_backward.default: partial(_to_maxima, 3),
    aten.fractional_max_pool2d_backward.default: partial(_to_maxima, 2),
    aten.fractional_max_pool3d_backward.default: partial(_to_maxima, 3),
}
