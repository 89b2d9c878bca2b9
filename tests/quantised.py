"""Quantised matmuls, as people write them. Each case gives a function and its inputs for M, K and N."""

from collections.abc import Callable
from functools import partial

import torch
from support import normal, whole
from torch import Tensor
from torch.nn import functional

import togsim

E4M3, E5M2, E8M0, FP4 = torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e8m0fnu, torch.float4_e2m1fn_x2
BF16 = torch.bfloat16
E2M1 = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, -0.0, -0.5, -1.0, -1.5, -2.0, -3.0, -4.0, -6.0]
GROUP = 16

CASES: dict[str, Callable[[int, int, int], tuple]] = {}


def case(function):
    CASES[function.__name__] = function
    return function


def octets(*shape: int, seed: int = 0) -> Tensor:
    return whole(0, 256, *shape, dtype=torch.uint8, seed=seed)


def int8(*shape: int, seed: int = 0) -> Tensor:
    return whole(-128, 128, *shape, dtype=torch.int8, seed=seed)


def scales(*shape: int, dtype: torch.dtype = torch.float32, seed: int = 0) -> Tensor:
    return (normal(*shape, seed=seed).abs() + 0.1).to(dtype)


def nibbles(packed: Tensor) -> Tensor:
    return torch.stack([packed & 15, packed >> 4], -1).flatten(-2)


def by_groups(numbers: Tensor, scale: Tensor) -> Tensor:
    return (numbers.unflatten(-1, (scale.shape[-1], -1)) * scale[..., None]).flatten(-2)


def int4_linear(x: Tensor, packed: Tensor, scale: Tensor) -> Tensor:
    return x @ by_groups(nibbles(packed).to(x.dtype) - 8, scale).mT


@case
def int8_by_int8(m, k, n):
    return torch._int_mm, int8(m, k), int8(k, n, seed=1)


@case
def bytes_as_int32(m, k, n):
    return lambda x, w: (x.int() - 3) @ w.int().T, octets(m, k), int8(n, k, seed=1)


@case
def int8_by_channel(m, k, n):
    return lambda x, w, s: x @ (w.float() * s).T, normal(m, k), int8(n, k), scales(n, 1)


@case
def int8_pack_mm(m, k, n):
    return torch._weight_int8pack_mm, normal(m, k), int8(n, k), scales(n)


@case
def asymmetric_on_both_sides(m, k, n):
    def linear(x, x_scale, x_zero, w, w_scale, w_zero):
        return ((x.float() - x_zero) * x_scale) @ ((w.float() - w_zero) * w_scale).T

    return linear, octets(m, k), scales(m, 1), octets(m, 1), octets(n, k, seed=1), scales(n, 1, seed=1), octets(n, 1)


@case
def fp8_weights(m, k, n):
    return (
        lambda x, w, s: x @ (w.float() * s).to(BF16).T,
        normal(m, k, dtype=BF16),
        normal(n, k, dtype=E5M2),
        scales(n, 1),
    )


@case
def fp8_by_blocks(m, k, n):
    def linear(x, w, s):
        return x @ (w.float() * s.repeat_interleave(8, 0).repeat_interleave(GROUP, 1)[:n]).T

    return linear, normal(m, k), normal(n, k, dtype=E4M3), scales(-(-n // 8), k // GROUP)


@case
def scaled_mm_by_tensor(m, k, n):
    n = -(-n // 16) * 16
    function = partial(torch._scaled_mm, out_dtype=torch.float32)
    return function, normal(m, k, dtype=E4M3), normal(n, k, dtype=E5M2, seed=1).T, scales(1), scales(1, seed=1)


@case
def scaled_mm_by_rows(m, k, n):
    def linear(x, w, x_scale, w_scale, bias):
        rows = functional.ScalingType.RowWise
        return functional.scaled_mm(x, w.T, x_scale, rows, w_scale, rows, bias=bias)

    n = -(-n // 16) * 16
    operands = normal(m, k, dtype=E4M3), normal(n, k, dtype=E4M3, seed=1)
    return linear, *operands, scales(m, 1), scales(1, n), normal(n, dtype=BF16)


@case
def int4_in_groups(m, k, n):
    return int4_linear, normal(m, k), octets(n, k // 2), scales(n, k // GROUP)


@case
def int4_by_channel_high_first(m, k, n):
    def linear(x, w, s):
        return (x @ torch.stack([w >> 4, w << 4 >> 4], -1).flatten(1).float().T) * s

    return linear, normal(m, k), int8(n, k // 2), scales(n)


@case
def int4_in_halves_with_zero_points(m, k, n):
    def linear(x, w, s, zero):
        numbers = torch.cat([w & 15, w >> 4], 1).view(n, -1, GROUP)
        return functional.linear(x, ((numbers.to(BF16) - zero[..., None]) * s[..., None]).flatten(1))

    groups = n, k // GROUP
    return (
        linear,
        normal(m, k, dtype=BF16),
        octets(n, k // 2),
        scales(*groups, dtype=BF16),
        whole(0, 16, *groups, dtype=BF16),
    )


@case
def int4_on_the_left(m, k, n):
    return (
        lambda x, w, s: by_groups(nibbles(w).float() - 8, s) @ x,
        normal(k, m),
        octets(n, k // 2),
        scales(n, k // GROUP),
    )


@case
def int4_by_int4(m, k, n):
    def signed(packed):
        return nibbles(packed).to(torch.int8) << 4 >> 4

    return lambda x, w: torch._int_mm(signed(x), signed(w).T), octets(m, k // 2), octets(n, k // 2, seed=1)


@case
def gptq_words(m, k, n):
    def linear(x, words, zeros, s):
        shifts = torch.arange(0, 32, 4, dtype=torch.int32)
        numbers = (words[:, None] >> shifts[:, None] & 15).reshape(-1, GROUP, n)
        points = (zeros[..., None] >> shifts & 15).flatten(1)[:, :n]
        return x @ ((numbers - points[:, None]) * s[:, None]).flatten(0, 1)

    words = partial(whole, -(2**31), 2**31, dtype=torch.int32)
    return linear, normal(m, k), words(k // 8, n), words(k // GROUP, -(-n // 8)), scales(k // GROUP, n)


@case
def awq_words(m, k, n):
    def linear(x, words, s):
        numbers = (words[..., None] >> torch.tensor([0, 16, 4, 20, 8, 24, 12, 28], dtype=torch.int32) & 15).flatten(1)
        return x @ ((numbers - 8) * s.repeat_interleave(GROUP, 0))

    n = -(-n // 8) * 8
    return linear, normal(m, k), whole(-(2**31), 2**31, k, n // 8, dtype=torch.int32), scales(k // GROUP, n)


@case
def int4_pack_mm(m, k, n):
    n = -(-n // 16) * 16
    packed = torch._convert_weight_to_int4pack_for_cpu(whole(0, 16, n, k, dtype=torch.int32), 1)
    return lambda x, w, s: torch._weight_int4pack_mm_for_cpu(x, w, 32, s), normal(m, k), packed, normal(k // 32, n, 2)


@case
def mxfp4_by_table(m, k, n):
    def linear(x, blocks, exponents):
        table, numbers = torch.tensor(E2M1, dtype=BF16), torch.empty(n, k // 32, 32, dtype=BF16)
        numbers[..., 0::2], numbers[..., 1::2] = table[(blocks & 15).long()], table[(blocks >> 4).long()]
        return x @ (numbers * torch.exp2(exponents[..., None].float() - 127).to(BF16)).flatten(1).T

    return linear, normal(m, k, dtype=BF16), octets(n, k // 32, 16), whole(124, 130, n, k // 32, dtype=torch.uint8)


@case
def any_table_of_sixteen(m, k, n):
    def linear(x, w, s, table):
        return x @ by_groups(table[nibbles(w).long()], s).T

    return linear, normal(m, k), octets(n, k // 2), scales(n, k // GROUP), normal(16)


def block_scaled(name: str, m: int, k: int, n: int) -> tuple:
    """Both operands in a block-scaled format, dequantised by hand."""

    def linear(x, x_scales, w, w_scales):
        def numbers(codes):
            return codes.float() if name == "mxfp8" else torch.tensor(E2M1)[nibbles(codes).long()]

        return by_groups(numbers(x), x_scales.float()) @ by_groups(numbers(w), w_scales.float()).T

    def operand(rows, seed):
        codes = normal(rows, k, dtype=E4M3, seed=seed) if name == "mxfp8" else octets(rows, k // 2, seed=seed)
        block, dtype = (16, E4M3) if name == "nvfp4" else (32, E8M0)
        return codes, scales(rows, k // block, dtype=dtype, seed=seed)

    return linear, *operand(m, 0), *operand(n, 1)


CASES |= {name: partial(block_scaled, name) for name in ("mxfp8", "mxfp4", "nvfp4")}


@case
def int4_experts(m, k, n):
    def experts(x, w, s, ends):
        return torch._grouped_mm(x, by_groups(nibbles(w).to(BF16) - 8, s).mT, ends)

    n, ends = -(-n // 8) * 8, torch.tensor([m // 3, m // 3, m], dtype=torch.int32)
    return experts, normal(m, k, dtype=BF16), octets(3, n, k // 2), scales(3, n, k // GROUP, dtype=BF16), ends


@case
def fp8_keys_and_values(m, k, n):
    def attend(q, keys, values, s):
        return functional.scaled_dot_product_attention(q, keys.float() * s, values.float() * s, enable_gqa=True)

    cache = (normal(1, 2, k, n, dtype=E4M3, seed=seed) for seed in (1, 2))
    return attend, normal(1, 4, m, n), *cache, scales(2, 1, 1) / 2


@case
def int8_convolution(m, k, n):
    def convolve(x, w, s):
        quantised = (x / 0.03125 + 5).round().clamp(-128, 127).to(torch.int8)
        sums = functional.conv2d((quantised.float() - 5) * 0.03125, w.float() * s[:, None, None, None], None, 2, 1)
        return (sums / 64).round().clamp(-128, 127).to(torch.int8)

    return convolve, normal(1, k // 8, 7, m + 2), int8(n, k // 8, 3, 3), 2.0 ** whole(-2, 1, n)


def pruned(n: int, k: int, dtype: torch.dtype) -> Tensor:
    """Most groups have two nonzeros, and some fewer."""
    weight = (normal(n, k + -k % 4) * 3).round().view(n, -1, 4)
    return weight.scatter(2, normal(*weight.shape, seed=1).argsort(2)[..., :2], 0).view(n, -1)[:, :k].to(dtype)


@case
def sparse_floats(m, k, n):
    return togsim.SparseLinear(pruned(n, k - 3, torch.float32), normal(n)), normal(m, k - 3)


@case
def sparse_int8(m, k, n):
    return togsim.SparseLinear(pruned(n, k, torch.int8)), int8(m, k)
