"""A matmul whose operands are expressions of its dimensions' digits, and the small kernels that may come before it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from attrs import define, evolve, field, frozen

from togsim_graph_ir import (
    Contraction,
    Dim,
    Expr,
    Group,
    Index,
    Load,
    Origin,
    Reduce,
    Workspace,
    bounds,
    linear,
    load,
    postorder,
)
from togsim_target import DType

# An expression with at most this share of an operand's elements may be stored.
_STORED_SHARE = 1 / 4


@frozen(eq=False)
class Axes:
    """A contraction, with dimensions for what its operands vary with besides its own."""

    work: Contraction

    @cached_property
    def positions(self) -> list[Dim]:
        """Along each window's input."""
        return [each.dim if each.is_plain else Dim.fresh(each.input_extent) for each in self.work.windows]

    @cached_property
    def taps(self) -> list[Dim]:
        """Each window's filter positions."""
        return [Dim.fresh(each.filter_size) for each in self.work.windows]

    @cached_property
    def weight_batches(self) -> list[Dim]:
        """A routed matmul's weights vary with the group instead of the first batch."""
        dims, routing = [batch.dim for batch in self.work.batches], self.work.routing
        return [Dim.fresh(routing.groups), *dims[1:]] if routing else dims

    @cached_property
    def inputs(self) -> Load:
        work = self.work
        steps = [(part.dim, part.input_stride) for part in (*work.batches, work.k)]
        steps += zip(self.positions, (each.input_stride for each in work.windows), strict=True)
        assert work.inputs
        return as_load(load(work.inputs.buffer, work.dtype, linear(steps, work.inputs.offset)))

    @cached_property
    def weights(self) -> Load:
        work = self.work
        dims = *self.weight_batches, work.n.dim, work.k.dim, *self.taps
        strides = *(stride for _, stride in work.strides_of("weights")), *(each.weight_stride for each in work.windows)
        steps = zip(dims, strides, strict=True)
        assert work.weights
        return as_load(load(work.weights.buffer, work.format.weights, linear(steps, work.weights.offset)))


def as_load(node: Expr) -> Load:
    assert isinstance(node, Load)
    return node


def size_of(dims: Sequence[Dim] | frozenset[Dim]) -> int:
    return math.prod(dim.extent for dim in dims)


@define
class Helpers:
    """The groups that prepare what a matmul reads, with their buffers in the `space`."""

    space: Workspace
    origin: Origin
    groups: list[Group] = field(factory=list)

    def stored(self, value: Expr, dtype: DType, dims: Sequence[Dim]) -> Load:
        """The load of a new buffer that holds the value, in the row-major order of these dimensions."""
        dims = [dim for dim in dims if dim.extent > 1]
        view = self.space.temporary(dtype, [dim.extent for dim in dims])
        over = {dim for node in postorder([value]) if isinstance(node, Reduce) for dim in node.over}
        group = Group(
            tuple(dims), tuple(sorted(over)), (view.store(dims, value),), origin=evolve(self.origin, notes=())
        )
        self.groups.append(group.relocated({}, {dim: Dim.fresh(dim.extent) for dim in group.dims}))
        return as_load(view.load(dims))

    def straightened(self, node: Expr, order: Sequence[Dim], operand_elements: int, codes: frozenset[str]) -> Expr:
        """Scales that a DMA cannot walk, such as swizzled ones, are first copied into this order."""
        if not isinstance(node, Load) or node.index.is_affine or bounds(node.index) is None:
            return node
        if node.buffer in codes or size_of(node.dims) > _STORED_SHARE * operand_elements:
            return node
        return self.stored(node, node.stored, sorted(node.dims, key=order.index))


def strides_in(index: Index) -> dict[Dim, int]:
    """0 for any dimension that it does not vary with."""
    return defaultdict(int, index.terms)
