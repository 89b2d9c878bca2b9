"""Rules for narrow types and sparse weights."""

import math

import torch

from tools.fuzz.conditioning import Kind, Value
from tools.fuzz.draft import MOST_ELEMENTS, Draft, require

_FLOAT8 = ("torch.float8_e4m3fn", "torch.float8_e5m2")
_E2M1 = "torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])"
# Each gives twice as many numbers as {0} has bytes, along its last axis.
_UNPACKINGS = (
    "torch.stack([{0} & 15, {0} >> 4], -1).flatten(-2)",
    "torch.stack([{0} >> 4, {0} & 15], -1).flatten(-2)",
    "torch.cat([{0} & 15, {0} >> 4], -1)",
    "({0}[..., None] >> torch.tensor([0, 4], dtype=torch.uint8) & 15).flatten(-2)",
)
# The half bytes that name two of four positions.
_POSITIONS = "torch.tensor([4, 8, 12, 9, 13, 14], dtype=torch.uint8)"


def _random(draft: Draft, low: int, high: int, *shape: int) -> str:
    return f"torch.randint({low}, {high}, {shape}, generator=seeded({draft.random.randrange(1000)}))"


def _floats(x: Value) -> None:
    require(x.dtype.is_floating_point and x.dtype is not torch.float64)


def round_to_float8(draft: Draft, x: Value) -> Value:
    _floats(x)
    return draft.step(Kind.DECISION, f"{{0}}.to({draft.random.choice(_FLOAT8)}).to({x.dtype})", x)


def _numbers(draft: Draft, rows: int, columns: int) -> tuple[str, Value]:
    """An expression for small numbers, and the narrow input that it reads."""
    shape, kind = (rows, columns), draft.random.choice(("int8", "fp8", "int4", "int4", "fp4", "across"))
    if kind == "fp8":
        dtype = draft.random.choice(_FLOAT8)
        return f"{{0}}.view({dtype})", draft.input(
            f"{_random(draft, -7, 8, *shape)}.to({dtype}).view(torch.uint8)", shape
        )
    if kind == "int8" or (rows if kind == "across" else columns) % 2:
        return "{0}", draft.input(f"{_random(draft, -9, 10, *shape)}.to(torch.int8)", shape)
    stored, unpacked = (
        (columns, rows // 2) if kind == "across" else (rows, columns // 2),
        draft.random.choice(_UNPACKINGS),
    )
    numbers = f"{_E2M1}[{unpacked}.long()]" if kind == "fp4" else f"{unpacked}.T" if kind == "across" else unpacked
    return numbers, draft.input(f"{_random(draft, 0, 256, *stored)}.to(torch.uint8)", stored)


def _dequantised(draft: Draft, rows: int, columns: int, dtype: torch.dtype) -> Value:
    """Its scales are powers of two, so every number is exact."""
    numbers, codes = _numbers(draft, rows, columns)
    groups = draft.random.choice([1, *(count for count in (2, 3, 4, 8) if columns % count == 0)])
    shape = draft.random.choice((rows, rows, 1)), groups, 1
    operands = [codes, draft.input(f"(2.0 ** {_random(draft, -2, 1, *shape)}).to({dtype})", shape)]
    zero = draft.random.choice(("", "", " - 8", " - {2}"))
    operands += [draft.input(f"{_random(draft, 0, 9, *shape)}.to({dtype})", shape)] if "{2}" in zero else []
    template = f"(({numbers}.to({dtype}).reshape({rows}, {groups}, -1){zero}) * {{1}}).flatten(1)"
    return draft.step(Kind.DECISION, template, *operands)


def _padded(draft: Draft, x: Value, multiple: int) -> tuple[Value, int]:
    """With a width for its matmul."""
    _floats(x)
    require(x.shape)
    if missing := -x.shape[-1] % multiple:
        x = draft.step(Kind.MOVE, f"F.pad({{0}}, (0, {missing}), value=0.5)", x)
    return x, draft.extent(MOST_ELEMENTS // max(x.shape[-1], math.prod(x.shape[:-1])))


def quantised_matmul(draft: Draft, x: Value) -> Value:
    x, width = _padded(draft, x, draft.random.choice((1, 2, 32, 64)))
    if len(x.shape) == 2 and draft.chance(0.3):
        x = _dequantised(draft, x.shape[0], x.shape[1], x.dtype)
    return draft.step(Kind.POLYNOMIAL, "F.linear({0}, {1})", x, _dequantised(draft, width, x.shape[-1], x.dtype))


def sparse_matmul(draft: Draft, x: Value) -> Value:
    x, width = _padded(draft, x, 8)
    depth = x.shape[-1]
    low, high = (f"{_POSITIONS}[{_random(draft, 0, 6, depth // 8, width)}]" for _ in range(2))
    operands = draft.tensor((depth // 2, width), x.dtype), draft.input(f"{low} | {high} << 4", (depth // 8, width))
    product = f"torch.ops.togsim.sparse_matmul({{0}}.reshape(-1, {depth}), {{1}}, {{2}})"
    return draft.step(Kind.POLYNOMIAL, product, x, *operands)
