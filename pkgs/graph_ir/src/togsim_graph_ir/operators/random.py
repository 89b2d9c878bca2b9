"""Random numbers. Each is a function of a key, which is data, and of its own position, so tiling cannot change it."""

import math

from togsim_graph_ir.algebra import apply, bitcast, cast, const, linear
from togsim_graph_ir.alignment import row_major
from togsim_graph_ir.expr import Dim, Expr
from togsim_graph_ir.group import Group
from togsim_graph_ir.view import View
from togsim_target import DType


def _bits(dims: list[Dim], key: View, draw: int = 0) -> Expr:
    """64 random bits for each element, and others for each `draw`."""
    counter = linear(row_major(dims), draw * math.prod(dim.extent for dim in dims))
    return bitcast(apply("threefry", key.load([linear([])]), counter), DType.I64, DType.U64)


def _unit(bits: Expr, dtype: DType, skipped: int = 0) -> Expr:
    """A number in [0, 1) that the type holds exactly, so that it never rounds up to 1."""
    count = dtype.significand_bits
    top = apply("shift_left", bits, const(skipped, DType.U64)) if skipped else bits
    whole = cast(apply("shift_right", top, const(64 - count, DType.U64)), DType.I64 if count > 31 else DType.I32)
    return apply("mul", cast(whole, dtype.computed_as), const(2.0**-count, dtype))


def _filled(out: View, dims: list[Dim], value: Expr) -> list[Group]:
    return [Group(tuple(dims), (), (out.store(dims, value),))]


def random_uniform(out: View, key: View) -> list[Group]:
    dims = [Dim.fresh(size) for size in out.sizes]
    return _filled(out, dims, _unit(_bits(dims, key), out.dtype))


def random_normal(out: View, key: View) -> list[Group]:
    """By the Box-Muller transform."""
    dims, dtype = [Dim.fresh(size) for size in out.sizes], out.dtype.computed_as
    bits = _bits(dims, key)
    turn = _unit(_bits(dims, key, draw=1), dtype) if dtype is DType.F64 else _unit(bits, dtype, skipped=32)
    radius = apply("sqrt", apply("mul", apply("log1p", apply("neg", _unit(bits, dtype))), const(-2, dtype)))
    return _filled(out, dims, apply("mul", radius, apply("cos", apply("mul", turn, const(math.tau, dtype)))))


def random_integers(low: int, high: int, out: View, key: View) -> list[Group]:
    dims = [Dim.fresh(size) for size in out.sizes]
    above_low = apply("remainder", _bits(dims, key), const(high - low, DType.U64))
    return _filled(out, dims, cast(apply("add", above_low, const(low, DType.U64)), DType.I64))
