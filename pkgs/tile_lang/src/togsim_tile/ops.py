"""Ops that tile instruction sets have, under PyPTO's names. Each is a short composition in the language itself.

A name that ends in `s` takes a scalar where the plain one takes a tile. No op changes an input, except that the `_acc`
ones add to an accumulator in place.
"""

from typing import TYPE_CHECKING

from togsim_tile.language.functions import cos, full, sin, where
from togsim_tile.language.tile import Tile, TileLike
from togsim_tile.unknown import unknown_op

__all__ = [
    "addc",
    "and_",
    "ands",
    "col_sum",
    "cos",
    "expands",
    "gemv",
    "gemv_acc",
    "gemv_bias",
    "matmul_acc",
    "matmul_bias",
    "not_",
    "or_",
    "ors",
    "prelu",
    "rem",
    "rems",
    "row_sum",
    "sel",
    "sels",
    "shl",
    "shr",
    "sin",
    "subc",
    "subsc",
    "sum",
    "xor",
    "xors",
]


def gemv(row: Tile, matrix: Tile) -> Tile:
    """`row` is (K,) or (1, K), and the result has as many axes."""
    return row @ matrix


def gemv_bias(row: Tile, matrix: Tile, bias: Tile) -> Tile:
    return row @ matrix + bias


def gemv_acc(acc: Tile, row: Tile, matrix: Tile) -> Tile:
    return matmul_acc(acc, row, matrix)


def matmul_bias(a: Tile, b: Tile, bias: Tile) -> Tile:
    return a @ b + bias


def matmul_acc(acc: Tile, a: Tile, b: Tile) -> Tile:
    """Adds `a @ b` to an accumulator and returns it. For a plain tile, it returns the sum."""
    acc += a @ b
    return acc


def rem(a: Tile, b: TileLike) -> Tile:
    """`a - floor(a / b) * b`, worked out exactly."""
    return a % b


def and_(a: Tile, b: TileLike) -> Tile:
    return a & b


def or_(a: Tile, b: TileLike) -> Tile:
    return a | b


def xor(a: Tile, b: TileLike) -> Tile:
    return a ^ b


def not_(a: Tile) -> Tile:
    return ~a


def shl(a: Tile, count: TileLike) -> Tile:
    return a << count


def shr(a: Tile, count: TileLike) -> Tile:
    """Arithmetic if `a` is signed, and logical if not."""
    return a >> count


def prelu(x: Tile, slope: TileLike) -> Tile:
    return where(x > 0, x, x * slope)


def addc(a: Tile, b: Tile, c: Tile) -> Tile:
    return a + b + c


def subc(a: Tile, b: TileLike, c: Tile) -> Tile:
    """`a - b + c`."""
    return a - b + c


def expands(like: Tile, scalar: float) -> Tile:
    """The scalar, with the valid extent and the type of `like`."""
    return full(like.shape, scalar, like.dtype)


def sum(a: Tile, axis: int, keepdim: bool = False) -> Tile:
    return a.sum(axis, keepdim)


def row_sum(a: Tile, keepdim: bool = True) -> Tile:
    """Over the last axis, which stays with extent 1."""
    return a.sum(-1, keepdim)


def col_sum(a: Tile, keepdim: bool = True) -> Tile:
    """Over the first axis, which stays with extent 1."""
    return a.sum(0, keepdim)


def sel(mask: Tile, a: Tile, b: TileLike) -> Tile:
    return where(mask, a, b)


# Scalars broadcast, so these need no code of their own.
rems, ands, ors, xors, subsc, sels = rem, and_, or_, xor, subc, sel


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise unknown_op("tl.ops.", name, __all__)
