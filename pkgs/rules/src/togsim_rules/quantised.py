"""Quantised matmuls, as plain ones of dequantised operands. The graph passes give the arrays the narrow tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import ScalingType, SwizzleType

from togsim_rules.common import Rules, aten

# The rows and the columns of a tile of swizzled scales, and the rows that lie side by side in it.
_SWIZZLE_ROWS, _SWIZZLE_COLUMNS, _SWIZZLE_LANES = 128, 4, 32
_LARGE_BLOCK = 128
_BLOCKS = {torch.float8_e8m0fnu: 32, torch.float8_e4m3fn: 16}


def _numbers(x: Tensor) -> Tensor:
    """In bf16, which holds them exactly. Pairs of 4-bit floats lie along the last axis, low bits first."""
    if x.dtype is not torch.float4_e2m1fn_x2:
        return x.bfloat16()
    codes = (x.view(torch.uint8).unsqueeze(-1) >> torch.arange(0, 8, 4, dtype=torch.uint8)).flatten(-2).short()
    # Each is an fp16 with its fields moved down, whose exponent's bias is 14 less.
    return (((codes & 8) << 12 | (codes & 7) << 9).view(torch.float16).float() * 2**14).bfloat16()


def _unswizzled(scales: Tensor, rows: int, columns: int) -> Tensor:
    """From the tiles in which tensor cores take block scales."""
    down, across = -(-rows // _SWIZZLE_ROWS), -(-columns // _SWIZZLE_COLUMNS)
    tiles = scales.reshape(down, across, _SWIZZLE_LANES, _SWIZZLE_ROWS // _SWIZZLE_LANES, _SWIZZLE_COLUMNS)
    return tiles.permute(0, 3, 2, 1, 4).reshape(down * _SWIZZLE_ROWS, -1)[:rows, :columns]


def _by_blocks(numbers: Tensor, scales: Tensor, rows: int, columns: int) -> Tensor:
    """Each scale is for so many rows and columns. The product of a byte's scale is exact in bf16."""
    dtype = torch.bfloat16 if scales.dtype in _BLOCKS else torch.float32
    spread = scales.to(dtype).repeat_interleave(rows, 0).repeat_interleave(columns, 1)
    return numbers.to(dtype) * spread[: numbers.shape[0], : numbers.shape[1]]


def _product(x: Tensor, w: Tensor, scales: Sequence[Tensor], bias: Tensor | None) -> Tensor:
    """Both operands have K last."""
    result = torch.mm(x, w.T) if x.dtype is torch.float32 else aten.mm.dtype(x, w.T, torch.float32)
    for scale in scales:
        result = result * (scale.reshape([]) if scale.numel() == 1 else scale)
    return result if bias is None else result + bias


def _scaled_mm(
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    scale_result: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
) -> Tensor:
    """The scales' types and shapes tell their kind."""
    operands, scales = [_numbers(a), _numbers(b.T)], [scale_a, scale_b]
    if block := _BLOCKS.get(scale_a.dtype):
        plain = (_unswizzled(scale, len(x), -(-x.shape[1] // block)) for x, scale in zip(operands, scales, strict=True))
        operands, scales = [_by_blocks(x, scale, 1, block) for x, scale in zip(operands, plain, strict=True)], []
    elif scale_a.numel() + scale_b.numel() > 2 and (*scale_a.shape, *scale_b.shape) != (len(a), 1, 1, b.shape[1]):
        pairs = zip(operands, (scale_a, scale_b.T), strict=True)
        operands = [_by_blocks(x, each, 1 if len(each) == len(x) else _LARGE_BLOCK, _LARGE_BLOCK) for x, each in pairs]
        scales = []
    result, dtype = _product(operands[0], operands[1], scales, bias), out_dtype or a.dtype
    return (result if scale_result is None or dtype.itemsize > 1 else result / scale_result.reshape([])).to(dtype)


def _by_recipe(x: Tensor, scale: Tensor, recipe: int, swizzles: Sequence[int]) -> Tensor:
    if recipe == ScalingType.BlockWise1x128.value:
        return _by_blocks(x, scale, 1, _LARGE_BLOCK)
    if recipe == ScalingType.BlockWise128x128.value:
        return _by_blocks(x, scale.T, _LARGE_BLOCK, _LARGE_BLOCK)
    block = _BLOCKS[scale.dtype]
    shape = len(x), -(-x.shape[1] // block)
    is_swizzled = swizzles and swizzles[0] == SwizzleType.SWIZZLE_32_4_4.value
    return _by_blocks(x, _unswizzled(scale, *shape) if is_swizzled else scale.reshape(shape), 1, block)


def _scaled_mm_by_recipes(
    a: Tensor,
    b: Tensor,
    scale_a: Sequence[Tensor],
    recipe_a: Sequence[int],
    swizzle_a: Sequence[int],
    scale_b: Sequence[Tensor],
    recipe_b: Sequence[int],
    swizzle_b: Sequence[int],
    bias: Tensor | None,
    out_dtype: torch.dtype | None,
    contraction_dim: Sequence[int] = (),
    use_fast_accum: bool = False,
) -> Any:
    if tuple(contraction_dim) not in ((), (1, 0), (-1, -2)):
        return NotImplemented
    operands, outside = [], []
    for x, scales, recipes, swizzles, shape in (
        (_numbers(a), scale_a, recipe_a, swizzle_a, (-1, 1)),
        (_numbers(b.T), scale_b, recipe_b, swizzle_b, (1, -1)),
    ):
        for scale, recipe in zip(scales, recipes, strict=True):
            if recipe in (ScalingType.TensorWise.value, ScalingType.RowWise.value):
                outside.append(scale.reshape(shape))
            else:
                x = _by_recipe(x, scale, recipe, swizzles)
        operands.append(x)
    return _product(operands[0], operands[1], outside, bias).to(out_dtype or a.dtype)


def _int8_weights(x: Tensor, weights: Tensor, scales: Tensor) -> Tensor:
    return _product(x, weights.to(x.dtype), [scales], None).to(x.dtype)


def _int4_weights(x: Tensor, packed: Tensor, group: int, scales_and_zeros: Tensor) -> Tensor:
    """PyTorch packs blocks of columns for the host's vectors: a whole block in halves, and any other in pairs."""
    capability, (columns, depth) = torch.backends.cpu.get_cpu_capability(), (len(packed), x.shape[1])
    block, results = 64 if capability == "AVX512" else 32, []
    whole, shifts = columns // block * block, torch.arange(0, 8, 4, dtype=torch.uint8)
    for first, end, size in ((0, whole, block), (whole, columns, columns - whole)):
        if end > first:
            blocks = packed[first:end].reshape(-1, depth, size // 2).transpose(0, 1)
            in_halves = size == block and capability.startswith("AVX")
            codes = blocks.unsqueeze(2) >> shifts[:, None] if in_halves else blocks.unsqueeze(3) >> shifts
            numbers = (codes & 15).reshape(depth // group, group, end - first).float() - 8
            scales, zeros = scales_and_zeros[:, None, first:end].unbind(-1)
            results.append(torch.mm(x, (numbers * scales + zeros).flatten(0, 1).to(x.dtype)))
    return torch.cat(results, 1)


RULES: Rules = {
    aten._scaled_mm.default: _scaled_mm,
    aten._scaled_mm_v2.default: _scaled_mm_by_recipes,
    aten._weight_int8pack_mm.default: _int8_weights,
    aten._weight_int4pack_mm_for_cpu.default: _int4_weights,
}
