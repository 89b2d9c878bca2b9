"""What the scales and zero points of two operands make of the sums of their narrow numbers' products."""

from collections.abc import Sequence
from functools import partial, reduce

from attrs import evolve, frozen

from togsim_graph_ir import (
    Dim,
    Expr,
    Operand,
    apply,
    at_least_zero,
    cast,
    const,
    linear,
    position,
    reduction,
    true,
    value_of,
    window_load,
)
from togsim_quantisation.factoring import Factored, product
from togsim_quantisation.matmul import Axes, Helpers, strides_in
from togsim_target import DType


@frozen
class Corrections:
    """The arrays sum over the digits `summed` of K, and over the filter. `order` has all dimensions that may appear."""

    axes: Axes
    inputs: Factored
    weights: Factored
    summed: Sequence[Dim]
    order: Sequence[Dim]
    dtype: DType
    helpers: Helpers

    def split(self, sums: Expr, partial_along: frozenset[Dim]) -> tuple[Expr, list[Expr]]:
        """The true value of one partial sum, and the scales that can wait until those have been added up."""
        x, w, value = self.inputs, self.weights, cast(sums, self.dtype)
        if not (x.addend or w.addend):
            scales = (*w.scales, *x.scales)
            own = [each for each in scales if each.dims & partial_along]
            return product([value, *own]), [each for each in scales if not each.dims & partial_along]
        value = product([value, *w.scales])
        if w.addend:
            value = apply("add", value, apply("mul", w.addend, self._input_sums()))
        value = product([value, *x.scales])
        return apply("add", value, apply("mul", x.addend, self._weight_sums())) if x.addend else value, []

    def _sum(self, value: Expr, over: Sequence[Dim]) -> Expr:
        total = reduction("add", value, over)
        return self.helpers.stored(total, total.dtype, sorted(total.dims, key=self.order.index))

    def _input_sums(self) -> Expr:
        """Of the numbers under the filter."""
        axes, x, numbers = self.axes, self.inputs, self.inputs.numbers
        if not axes.work.is_matrix:
            assert x.source
            strides = strides_in(x.source.index)
            pairs = zip(axes.work.windows, axes.positions, strict=True)
            windows = [evolve(window, input_stride=strides[at]) for window, at in pairs]
            rest = linear((dim, stride) for dim, stride in x.source.index.terms if dim not in axes.positions)
            numbers = window_load(
                Operand(x.source.buffer, x.source.index.constant), x.dtype, windows, axes.taps, rest, 0
            )
        exact = self.dtype if numbers.dtype.is_float or not self.dtype.is_float else DType.I32
        return cast(self._sum(cast(numbers, exact), [*self.summed, *axes.taps]), self.dtype)

    def _weight_sums(self) -> Expr:
        """Of the true weights that meet the input, and not its padding."""
        axes, w = self.axes, self.weights
        value = product([cast(w.numbers, self.dtype), *w.scales])
        value = apply("add", value, w.addend) if w.addend else value
        places = [(position(window, tap), window) for window, tap in zip(axes.work.windows, axes.taps, strict=True)]
        limits = (index for at, window in places for index in (at, linear([(at, -1)], window.input_extent - 1)))
        inside = reduce(partial(apply, "and"), map(at_least_zero, limits), true())
        if value_of(inside):
            return self._sum(value, [*self.summed, *axes.taps])
        return self._sum(apply("where", inside, self._sum(value, self.summed), const(0, self.dtype)), axes.taps)
