"""Seeded kernels that mix layouts, loops and accumulators, on seeded targets. The interpreter is the oracle."""

import math
import random

import torch
from tile_support import run

import togsim
import togsim_tile as tl
from togsim import TileCall
from togsim_tile.lowering.plan import plan

AXES = "abc"
_OUTPUTS = 6


def _step(draw: random.Random, pool: list, spans: dict, x: tl.Tensor, rows: tl.Tensor) -> tuple[tl.Tile, str]:
    """A new tile and its axes: a letter for each span, and 1 for a unit axis. Values stay small whole numbers."""

    def load(axes):
        index = [spans[axis] if axis != "1" else slice(2, 3) for axis in axes]
        if axes and axes[0] != "1" and draw.random() < 0.2:
            index[0] = rows[index[0]]
        return x[(*[draw.randrange(3)] * (3 - len(axes)), *index)]

    kind = draw.choice(["load", "turn", "unit", "reduce", "product", "product", "combine", "combine", "iota"])
    if kind == "load" or not pool:
        axes = "".join(draw.choices([*spans, *spans, "1"], k=draw.randint(1, 3)))
        return load(axes), axes
    tile, axes = draw.choice(pool[-3:] + pool)
    if kind == "turn":
        return tile.T, axes[:-2] + axes[-2:][::-1]
    if kind == "unit" and len(axes) < 3:
        at = draw.randint(0, len(axes))
        return tile[(*[slice(None)] * at, None)], f"{axes[:at]}1{axes[at:]}"
    if kind == "reduce" and axes:
        at, keep = draw.randrange(len(axes)), draw.random() < 0.5
        return getattr(tile + 1, draw.choice(["sum", "max", "min"]))(at, keep), axes[:at] + "1" * keep + axes[at + 1 :]
    if kind == "product" and axes:
        fitting = [(other, its) for other, its in pool if len(its) == 2 and its[0] == axes[-1]]
        its = axes[-1] + draw.choice([*spans, "1"])
        other, its = draw.choice([*fitting, (load(its), its)])
        return tl.minimum(abs(tile), 5) @ tl.maximum(tl.minimum(other, 3), -3), axes[:-1] + its[1]
    if kind == "iota" and axes and axes[-1] != "1":
        return tile + tl.iota(spans[axes[-1]]), axes
    for other, its in draw.sample(pool, len(pool)):
        pairs = list(zip(axes.rjust(len(its), "1"), its.rjust(len(axes), "1"), strict=True))
        if other is not tile and all(one == two or "1" in (one, two) for one, two in pairs):
            return tl.where(tile > other, tile - other, other), "".join(map(max, pairs))
    return tile - load(axes), axes


def check_random_kernel(seed: int) -> None:
    draw = random.Random(seed)
    lanes = draw.choice([4, 8, 16])
    settings = {
        "vpu_num_lanes": lanes,
        "vpu_vector_length_bits": draw.choice([64, 256]),
        "num_systolic_array_per_core": draw.randint(1, 3),
        "sa_rows": lanes - seed % 3,
        "sa_cols": lanes - seed // 3 % 2,
        "num_cores": 1 + seed % 5 // 3 * 2,
    }
    extents, blocks = ({axis: draw.randint(least, 22) for axis in AXES} for least in (3, 2))

    def body(draw, pool, spans, x, rows, outs):
        for _ in range(draw.randint(3, 6)):
            pool.append(_step(draw, pool, spans, x, rows))
        if len(spans) < len(AXES):
            axis, (start, axes), inner_seed = AXES[len(spans)], pool[-1], draw.random()
            acc = tl.accumulator(start.shape, init=start)
            pool += [(acc * 1, axes), (acc, axes)]
            for span in tl.tiles(extents[axis], blocks[axis]):
                inner = random.Random(inner_seed)
                body(inner, local := list(pool), spans | {axis: span}, x, rows, outs[2:])
                if len(axes) == 2:
                    first, second = (spans.get(each, slice(1)) for each in axes)
                    acc += x[0, first, span] @ x[1, span, second]
                acc[...] = tl.minimum(
                    acc + inner.choice([tile for tile, its in local if its == axes]).astype(tl.f32), 50
                )
        for out, (tile, axes) in zip(outs, (pool[-1], draw.choice(pool)), strict=False):
            out[(*[0] * (3 - len(axes)), *(spans.get(axis, slice(1)) for axis in axes))] += tile

    @tl.kernel
    def drawn(x: tl.Tensor, rows: tl.Tensor, *outs: tl.Out):
        for span in tl.tiles(extents["a"], blocks["a"]):
            body(random.Random(seed), [], {"a": span}, x, rows, outs)

    generator = torch.Generator().manual_seed(seed)
    x, rows = (
        torch.randint(-3, 4, (22, 22, 22), generator=generator).float(),
        torch.randint(22, (22,), generator=generator),
    )
    tensors = x, rows, *(torch.zeros(22, 22, 22) for _ in range(_OUTPUTS))

    def sized(kb_per_lane):
        return togsim.load_target("small8", settings | {"vpu_spad_size_kb_per_lane": kb_per_lane})

    # With little room, buffers share their storage; with the least, nothing overlaps either.
    least = plan(TileCall.of(drawn, tensors, {}).graph, sized(4)).size_bytes
    run(drawn, *tensors, target=sized(math.ceil(max(least * (1, 1.3, 1.7, 9)[seed % 4] / 1024 / lanes, 4))))
