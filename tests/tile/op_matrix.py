"""Every op of the table, in one type and shape, as one kernel. Its outputs must be what each op's reference gives."""

import math

import numpy as np
import torch
from tile_support import assert_same, bits, normal

import togsim
import togsim_tile as tl
from togsim_target import DType
from togsim_tile.definition import Op
from togsim_tile.language.tile import apply
from togsim_tile.table import OPS

# A shape and its block: one element; whole vectors; one over in each direction; a long row; a column; three axes.
EDGES = [((1, 1), 8), ((8, 128), (8, 128)), ((9, 129), (8, 128)), ((1, 1000), 256), ((70, 1), 32), ((2, 5, 19), 16)]


def _operands(dtype: torch.dtype, shape: tuple[int, ...]) -> list[torch.Tensor]:
    """A mask; two operands that start with the awkward values; and a second operand that is small and never zero."""
    mask = normal(*shape) > 0
    if dtype is torch.bool:
        return [mask, normal(*shape, seed=1) > 0, normal(*shape, seed=2) > 0, normal(*shape, seed=3) > 0]
    if dtype.is_floating_point:
        a, b = (normal(*shape, dtype=torch.float64, seed=seed).mul(4).to(dtype) for seed in (1, 2))
        awkward = [(-0.0, 3.0), (math.inf, 2.0), (1.0, -math.inf), (math.nan, 1.0), (2.0, 0.0), (-6.0, 3.0), (5.0, 5.0)]
        small = normal(*shape, seed=3).to(dtype)
    else:
        a, b = bits(*shape, dtype=dtype, seed=1), bits(*shape, dtype=dtype, seed=2)
        low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
        awkward = [(high, high), (low, 1), (high, low), (0, high)]
        small = bits(*shape, dtype=torch.int64, seed=3) % 80 - 8 * dtype.is_signed
        small = small.masked_fill(small.abs() < 2, 1).to(dtype)
    for operand, values in zip((a, b), zip(*awkward, strict=True), strict=True):
        operand.view(-1)[1 : 1 + len(values)] = torch.tensor(values, dtype=dtype)[: operand.numel() - 1]
    return [mask, a, b, small]


def _chosen(op: Op, dtype: DType, mask, a, b, small) -> list:
    """Integers are not divided by zero, and most shifts should leave some bits."""
    second = small if op.name in ("floordiv", "rem", "shl", "shr") and not dtype.is_float else b
    return [*[mask] * op.rule.masks, a, second][: op.arity]


def _as_numpy(tensor: torch.Tensor) -> np.ndarray:
    return (tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor).numpy()


def check_ops(target: str, dtype: DType, shape: tuple[int, ...], block: int | tuple[int, ...]) -> None:
    # A reduction takes the last operand, in which no NaN hides the rest, and has a case for each axis.
    ops = [op for op in OPS.values() if op.rule.promotes.get(dtype, dtype) in op.rule.takes]
    cases = [(op, axis) for op in ops for axis in (range(len(shape)) if op.identity else [None])]
    blocks = (block,) * len(shape) if isinstance(block, int) else block

    @tl.kernel
    def every_op(mask: tl.Tensor, a: tl.Tensor, b: tl.Tensor, small: tl.Tensor, *outs: tl.Out):
        for at in tl.tiles(shape, blocks):
            tiles = [tensor[at] for tensor in (mask, a, b, small)]
            for (op, axis), out in zip(cases, outs, strict=True):
                if axis is None:
                    result = apply(op, *_chosen(op, dtype, *tiles))
                    out[at] = result
                else:
                    result = getattr(tiles[-1], op.name)(axis, keepdim=True)
                    number = tl.iota(at[axis]).min() // blocks[axis]
                    out[(number, *at[:axis], slice(None), *at[axis + 1 :])] = result
                assert result.dtype is out.dtype

    operands, expected = _operands(getattr(torch, dtype.value), shape), []
    for op, axis in cases:
        works_in = op.rule.promotes.get(dtype, dtype)
        arrays = [_as_numpy(operands[0]), *(_as_numpy(x.to(getattr(torch, works_in.value))) for x in operands[1:])]
        with np.errstate(all="ignore"):
            if axis is None:
                result = op.reference(*_chosen(op, dtype, *arrays))
            else:
                parts = np.split(arrays[-1], range(blocks[axis], shape[axis], blocks[axis]), axis)
                result = np.stack([np.expand_dims(op.reference(part, axis), axis) for part in parts])
        expected.append(torch.from_numpy(result).to(getattr(torch, (op.rule.gives or works_in).value)))
    outs, before = [torch.zeros_like(each) for each in expected], [each.clone() for each in operands]
    with togsim.Simulator(target, mode="functional") as sim:
        sim.call(every_op, *operands, *outs)
    for (op, axis), got, want in zip(cases, outs, expected, strict=True):
        assert_same(got, want, f"{op.name}, axis {axis}", sums=op.name == "sum")
    for got, want in zip(operands, before, strict=True):
        assert torch.equal(got.view(torch.uint8), want.view(torch.uint8))
