"""Seeded kernels in bf16, and the laws that their cycles keep along a sweep's axes."""

import math
import random
from collections.abc import Callable
from itertools import combinations

import torch
import torch.nn.functional as F
from attrs import frozen

import togsim

SLOWDOWN, CLIFF = 1.05, 1.5
# For each axis, the amounts of the resource and the settings that give it.
AXES = {
    "array": {side**2: {"sa_rows": side, "sa_cols": side} for side in (32, 48, 64, 96, 113, 127, 128)},
    "scratchpad": {kb: {"vpu_spad_size_kb_per_lane": kb} for kb in (16, 32, 64, 128, 512)},
    "channels": {count: {"dram_channels": count} for count in (2, 4, 8, 12, 16)},
    "cores": {count: {"num_cores": count, "dram_channels": 64} for count in (1, 2, 3, 4, 8)},
}


@frozen
class Workload:
    """A matmul's K and N are its `sides`."""

    model: Callable
    shapes: tuple[tuple[int, ...], ...]
    sides: tuple[int, ...] = ()

    def cycles(self, target="tpuv3", **settings) -> int:
        inputs = (torch.empty(shape, dtype=torch.bfloat16, device="meta") for shape in self.shapes)
        return togsim.run(self.model, *inputs, target=togsim.load_target(target, settings), mode="timing").report.cycles


def size(choices: random.Random, least: int, most: int) -> int:
    """Even in its logarithm, and mostly a round number."""
    drawn, unit = least * (most / least) ** choices.random(), choices.choice((1, 16, 64))
    return max(least, round(drawn / unit) * unit)


def gemm(choices: random.Random) -> Workload:
    m, k, n = (size(choices, least, 3072) for least in (16, 96, 96))
    return Workload(choices.choice((torch.mm, lambda a, b: (a @ b).relu())), ((m, k), (k, n)), (k, n))


def convolution(choices: random.Random) -> Workload:
    inputs, outputs, side = size(choices, 32, 384), size(choices, 32, 384), choices.choice((7, 14, 19, 28, 56))
    filters, stride = choices.choice((1, 3, 3)), choices.choice((1, 1, 2))
    shapes = (choices.choice((1, 2, 8)), side, side, inputs), (outputs, filters, filters, inputs)

    def model(images, weights):
        return F.conv2d(images.permute(0, 3, 1, 2), weights.permute(0, 3, 1, 2), None, stride, filters // 2)

    return Workload(model, shapes, (inputs, outputs))


def attention(choices: random.Random) -> Workload:
    shape, causal = (
        (1, choices.choice((2, 8, 12)), size(choices, 64, 1536), choices.choice((64, 128))),
        choices.random(),
    )
    return Workload(lambda *qkv: F.scaled_dot_product_attention(*qkv, is_causal=causal < 0.5), (shape,) * 3)


def vector_kernel(choices: random.Random) -> Workload:
    models = F.gelu, lambda x: x.softmax(-1), lambda x: x.sum(0), lambda x: F.layer_norm(x, x.shape[1:])
    return Workload(choices.choice(models), ((size(choices, 64, 4096), size(choices, 64, 4096)),))


def check_laws(seed: int) -> None:
    """More of a resource is never slower, and less of it is no slower than in proportion."""
    choices = random.Random(seed)
    axis = list(AXES)[seed % len(AXES)]
    work, points = choices.choice((gemm, convolution))(choices), AXES[axis]
    cycles = {amount: work.cycles(**points[amount]) for amount in sorted(choices.sample(list(points), 3))}
    for (less, slow), (more, fast) in combinations(cycles.items(), 2):
        proportion, fill = more / less, 0
        if axis == "array":
            small, large = math.isqrt(less), math.isqrt(more)
            tiles = (math.prod(math.ceil(extent / side) for extent in work.sides) for side in (small, large))
            # The weights go in, and a row crosses the array down and then along.
            proportion, fill = max(proportion, next(tiles) / next(tiles)), 3 * (large - small)
        assert fast <= SLOWDOWN * slow + fill, (axis, work.shapes, cycles)
        assert slow <= CLIFF * proportion * fast, (axis, work.shapes, cycles)
