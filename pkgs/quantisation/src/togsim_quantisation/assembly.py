"""Builds the group that multiplies two factored operands.

Where a scale changes along K, the arrays give a partial sum for each group of K, and the epilogue scales and adds
those. One pass can serve several groups: the inputs then have a row for each, which is zero outside that group.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial, reduce

from attrs import evolve, frozen

from togsim_graph_ir import (
    Contraction,
    ContractionDim,
    Dim,
    Expr,
    Group,
    Index,
    Load,
    Operand,
    SideOperand,
    TemplateResult,
    Window,
    apply,
    as_index,
    cast,
    const,
    linear,
    reduction,
    rewrite,
    routed_group,
    template_result,
)
from togsim_quantisation.corrections import Corrections
from togsim_quantisation.digits import joined, stride_of
from togsim_quantisation.factoring import Factored, product
from togsim_quantisation.matmul import Axes, Helpers, size_of, strides_in


@frozen
class Layout:
    """The digits of K that the arrays sum over, in their order, and the `outer` others.

    `columns` are the dimensions in which `n` has the original N. The last is on the lanes.
    """

    depth: Sequence[Dim]
    outer: Sequence[Dim]
    columns: Sequence[Dim]
    n: Index


def _operand(source: Load) -> Operand:
    return Operand(source.buffer, source.index.constant)


@frozen
class Assembly:
    group: Group
    axes: Axes
    inputs: Factored
    weights: Factored
    layout: Layout
    helpers: Helpers
    side: str | None = None
    sides: tuple[SideOperand, ...] = ()

    def built(self) -> Group | None:
        work, x, w, layout = self.axes.work, self.inputs, self.weights, self.layout
        diagonal = {digit: Dim.fresh(digit.extent) for digit in layout.depth if digit in x.varies | w.varies}
        if (source := self._arranged(diagonal)) is None:
            return None
        template, feed = self._template(source, list(diagonal.values()))
        summed, reduced = [each for each in layout.depth if each not in diagonal], (*layout.outer, *diagonal.values())
        dtype = work.accumulator_dtype
        corrections = Corrections(self.axes, x, w, summed, order_of(self.axes, layout), dtype, self.helpers)
        marker = template_result((), template.accumulator_dtype)
        value, scales = corrections.split(marker, frozenset((*layout.outer, *diagonal)))
        sums = template_result(template.output_dims, template.accumulator_dtype)
        rows = {digit: as_index(row) for digit, row in diagonal.items()}
        (value,) = rewrite([value], rows, lambda node: sums if node is marker else node)
        routed = {self.axes.weight_batches[0]: as_index(routed_group(work))} if work.routing else {}
        total, *fed = rewrite([product([reduction("add", value, reduced), *scales]), *feed], routed)
        finish = self.group.rewritten(
            {work.n.dim: layout.n}, lambda node: total if isinstance(node, TemplateResult) else node
        )
        parallel = tuple(dim for dim in template.output_dims if dim not in reduced)
        feeds = tuple(("weights", each) for each in fed)
        return evolve(finish, parallel=parallel, reduced=reduced, template=template, feeds=feeds)

    def _stored_depth(self, operand: Factored) -> list[Dim]:
        return [digit for digit in self.layout.depth if digit != operand.place]

    def _arranged(self, diagonal: dict[Dim, Dim]) -> Load | None:
        """The inputs, which are first copied if they do not have K in the order of the weights."""
        x, layout = self.inputs, self.layout
        assert x.source
        if not diagonal and stride_of(self._stored_depth(x), x.source.index) is not None:
            return x.source
        if x.place or not self.axes.work.is_matrix:
            return None
        value: Expr = x.source
        if diagonal:
            own = (apply("eq", as_index(digit), as_index(row)) for digit, row in diagonal.items())
            value = apply("where", reduce(partial(apply, "and"), own), value, const(0, x.dtype))
        batches = (batch.dim for batch in self.axes.work.batches if batch.dim in value.dims)
        return self.helpers.stored(
            value, x.dtype, [*batches, *layout.outer, *diagonal.values(), *self.axes.positions, *layout.depth]
        )

    def _template(self, source: Load, rows: Sequence[Dim]) -> tuple[Contraction, list[Expr]]:
        """Also gives the weights' feed, if they have one."""
        axes, work, x, w, layout = self.axes, self.axes.work, self.inputs, self.weights, self.layout
        of_x, of_w = strides_in(source.index), strides_in(w.source.index if w.source else linear([]))
        k, digits = joined(self._stored_depth(x))
        k_strides = (
            stride_of(self._stored_depth(x), source.index),
            w.source and stride_of(self._stored_depth(w), w.source.index),
        )
        batches = [
            ContractionDim(batch.dim, of_x[batch.dim], of_w[own])
            for batch, own in zip(work.batches, axes.weight_batches, strict=True)
        ]
        *others, n = (ContractionDim(dim, of_x[dim], of_w[dim]) for dim in (*layout.outer, *layout.columns))
        windows = [
            evolve(window, input_stride=of_x[at], weight_stride=of_w[tap])
            for window, at, tap in zip(work.windows, axes.positions, axes.taps, strict=True)
        ]
        windows += (Window(row, of_x[row], row.extent) for row in rows)
        template = Contraction(
            _operand(source),
            _operand(w.source) if w.source else None,
            x.dtype,
            (*batches, *others),
            tuple(sorted(windows, key=lambda window: window.dim.extent) if rows else windows),
            n,
            ContractionDim(k, k_strides[0] or 0, k_strides[1] or 0),
            work.useful * Fraction(1, size_of(rows)),
            work.routing and evolve(work.routing, copies=size_of(rows)),
            None if w.dtype is x.dtype else w.dtype,
            self.side,
            self.sides,
        )
        return template, [] if w.source else rewrite([cast(w.numbers, w.dtype)], digits)


def order_of(axes: Axes, layout: Layout) -> list[Dim]:
    """Every dimension, in the order that small tensors are stored in."""
    work = axes.work
    batches = (*axes.weight_batches, *(batch.dim for batch in work.batches))
    rows = (*axes.positions, *(window.dim for window in work.windows))
    return list(dict.fromkeys((*batches, *layout.outer, *layout.depth, *rows, *axes.taps, *layout.columns)))
