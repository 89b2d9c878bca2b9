"""Running sums, products and extremes."""

import math

from attrs import evolve

from togsim_graph_ir.algebra import apply, at_least_zero, const, linear, template_result
from togsim_graph_ir.expr import Dim, Expr
from togsim_graph_ir.group import Group
from togsim_graph_ir.operators.workspace import Workspace
from togsim_graph_ir.templates import Scan
from togsim_graph_ir.view import View
from togsim_ir.axis import round_up
from togsim_target import DType, Number

# A scan takes its steps one after another. Above this many, blocks of it run side by side if lanes would be idle.
_LONG = 512


def _combined(kind: str, before: Expr, value: Expr) -> Expr:
    if kind != "logaddexp":
        return apply(kind, before, value)
    larger, gap = apply("maximum", before, value), apply("neg", apply("abs", apply("sub", before, value)))
    return apply("where", apply("isinf", larger), larger, apply("add", larger, apply("log1p", apply("exp", gap))))


def _identity(kind: str, dtype: DType) -> Number:
    return {"add": 0, "mul": 1, "minimum": dtype.limits[1]}.get(kind, dtype.limits[0])


def _direct(kind: str, out: View, x: View) -> Group:
    """Along the last axis but one."""
    dims = [Dim.fresh(size) for size in x.sizes]
    combine = _combined(kind, template_result((), x.dtype, 0), template_result((), x.dtype, 1))
    work = Scan((*dims[:-2], dims[-1]), dims[-2], combine, _identity(kind, x.dtype))
    return Group(work.dims, (), (out.store(dims, template_result(dims, x.dtype)),), work, (("values", x.load(dims)),))


def _in_blocks(tensor: View, block: int) -> View:
    (outer, length, inner), (outer_stride, stride, inner_stride) = tensor.sizes, tensor.strides
    sizes, strides = (outer, length // block, block, inner), (outer_stride, stride * block, stride, inner_stride)
    return evolve(tensor, sizes=sizes, strides=strides)


def _resized(out: View, x: View) -> Group:
    """Cuts the middle axis short, or pads it with values that nothing uses."""
    dims = [Dim.fresh(size) for size in out.sizes]
    exists = at_least_zero(linear([(dims[1], -1)], x.sizes[1] - 1))
    return Group(tuple(dims), (), (out.store(dims, apply("where", exists, x.load(dims, exists), const(0, x.dtype))),))


def scan(kind: str, space: Workspace, out: View, x: View) -> list[Group]:
    """Along the middle one of three axes. `kind` is a primitive, or logaddexp."""
    outer, length, inner = x.sizes
    if length <= _LONG or outer * inner >= space.target.lanes:
        return [_direct(kind, out, x)]
    root, dtype = math.isqrt(length), x.dtype.computed_as
    block = next((size for size in range(root, root // 4, -1) if length % size == 0), None)
    if block is None:
        source, result = (space.temporary(dtype, (outer, round_up(length, root), inner)) for _ in range(2))
        return [_resized(source, x), *scan(kind, space, result, source), _resized(out, result)]
    local = _in_blocks(space.temporary(dtype, x.sizes), block)
    totals = space.temporary(dtype, (outer, length // block, inner))
    ends = evolve(totals, buffer=local.buffer, strides=(*local.strides[:2], 1), offset=(block - 1) * inner)
    row, number, _, n = dims = [Dim.fresh(size) for size in local.sizes]
    previous = linear([(number, 1)], -1)
    follows = at_least_zero(previous)
    before = apply("where", follows, totals.load([row, previous, n], follows), const(_identity(kind, dtype), dtype))
    joined = _in_blocks(out, block).store(dims, _combined(kind, before, local.load(dims)))
    return [
        _direct(kind, local, _in_blocks(x, block)),
        *scan(kind, space, totals, ends),
        Group(tuple(dims), (), (joined,)),
    ]
