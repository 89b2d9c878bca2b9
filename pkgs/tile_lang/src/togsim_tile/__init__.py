"""The tile language: kernels written by hand, which become the same IR as the frontend's.

The names here, and those of `togsim_tile.ops`, are the language. `togsim.Simulator.call` runs a kernel, by means of
`togsim_tile.host`.
"""

from typing import TYPE_CHECKING

from togsim_target import DType as _DType
from togsim_tile import host, ops
from togsim_tile.language.functions import (
    accumulator,
    cos,
    erf,
    exp,
    full,
    iota,
    log,
    maximum,
    minimum,
    rsqrt,
    sin,
    sqrt,
    tanh,
    where,
)
from togsim_tile.language.kernel import kernel
from togsim_tile.language.loops import tiles
from togsim_tile.language.tensor import Out, Tensor
from togsim_tile.language.tile import Tile
from togsim_tile.unknown import unknown_op

bool = _DType.BOOL
i8, i16, i32, i64 = _DType.I8, _DType.I16, _DType.I32, _DType.I64
u8, u16, u32, u64 = _DType.U8, _DType.U16, _DType.U32, _DType.U64
f16, bf16, f32, f64 = _DType.F16, _DType.BF16, _DType.F32, _DType.F64
e4m3, e5m2, e8m0 = _DType.E4M3, _DType.E5M2, _DType.E8M0

__all__ = [
    "Out",
    "Tensor",
    "Tile",
    "accumulator",
    "bf16",
    "bool",
    "cos",
    "e4m3",
    "e5m2",
    "e8m0",
    "erf",
    "exp",
    "f16",
    "f32",
    "f64",
    "full",
    "host",
    "i8",
    "i16",
    "i32",
    "i64",
    "iota",
    "kernel",
    "log",
    "maximum",
    "minimum",
    "ops",
    "rsqrt",
    "sin",
    "sqrt",
    "tanh",
    "tiles",
    "u8",
    "u16",
    "u32",
    "u64",
    "where",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise unknown_op("tl.", name, __all__)
