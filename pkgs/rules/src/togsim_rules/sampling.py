"""`grid_sample`, in ops that autograd can also differentiate."""

import math
from itertools import product

import torch
from torch import Tensor
from torch._decomp import decompositions

from togsim_rules.common import Rules, along, aten, widened

MODES, PADDINGS = ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")


def _position(coordinate: Tensor, extent: int, padding: str, align_corners: bool) -> Tensor:
    """-1 and 1 are the centres of the outermost elements, or without `align_corners`, their outer edges."""
    low, span = (0, extent - 1) if align_corners else (-0.5, extent)
    distance = (coordinate + 1) / 2 * span
    if padding == "reflection" and span:
        distance = span - (distance.abs() % (2 * span) - span).abs()
    return distance + low if padding == "zeros" else (distance + low).clamp(0, extent - 1)


def _neighbours(position: Tensor, extent: int, mode: str) -> list[tuple[Tensor, Tensor, Tensor]]:
    """Each one's place, whether it exists, and its weight."""
    below = position.detach().floor()
    if mode == "nearest":
        pairs = [(position.round(), torch.ones_like(position))]
    else:
        pairs = [(below, below + 1 - position), (below + 1, position - below)]
    inside = [(place >= 0) & (place < extent) for place, _ in pairs]
    return [(torch.where(ok, place, 0).long(), ok, weight) for ok, (place, weight) in zip(inside, pairs, strict=True)]


def grid_sampler(x: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool) -> Tensor:
    """The grid's last axis has the coordinates, innermost first."""
    if x.ndim == 4:
        sampled: Tensor = decompositions.grid_sampler_2d(x, grid, mode, padding, align_corners)
        return sampled
    axes = [
        _neighbours(_position(coordinate[:, None], extent, PADDINGS[padding], align_corners), extent, MODES[mode])
        for coordinate, extent in zip(widened(grid).unbind(-1)[::-1], x.shape[2:], strict=True)
    ]
    images, channels = (along(torch.arange(x.shape[axis]), axis, x.ndim) for axis in (0, 1))
    terms = []
    for corner in product(*axes):
        places, (first, second, third), weights = zip(*corner, strict=True)
        terms.append(torch.where(first & second & third, x[images, channels, *places] * math.prod(weights), 0))
    return sum(terms[1:], terms[0]).to(x.dtype)


RULES: Rules = {aten.grid_sampler_3d.default: grid_sampler}
