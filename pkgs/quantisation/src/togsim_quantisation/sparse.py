"""Matmuls with 2:4 sparse weights, on arrays with and without sparsity."""

from attrs import evolve

from togsim_graph_ir import (
    Contraction,
    Dim,
    Group,
    Origin,
    SideOperand,
    View,
    Workspace,
    apply,
    as_index,
    cast,
    const,
    linear,
    load,
    matmul,
)
from togsim_target import SPARSE, DType

_NOTE = (
    "The arrays take no 2:4 sparse weights (sa_sparsity), so the vector unit expands them, and they are multiplied as "
    "dense ones."
)


def sparse_matmul(out: View, x: View, kept: View, indices: View) -> list[Group]:
    """`kept` has two of each four weights along K, and a byte of `indices` the positions of four of those."""
    (group,) = matmul(out, x, kept)
    assert isinstance(group.template, Contraction)
    side = SideOperand(indices.operand, indices.strides[1], indices.strides[0])
    weight_dtype = None if kept.dtype is x.dtype else kept.dtype
    return [evolve(group, template=evolve(group.template, weight_dtype=weight_dtype, side=SPARSE, sides=(side,)))]


def expanded(group: Group, space: Workspace) -> list[Group]:
    """A group that writes the dense weights, and the matmul on those."""
    work = group.template
    assert isinstance(work, Contraction) and work.weights
    (side,), dtype, depth = work.sides, work.format.weights, work.k.dim.extent
    dims = n, byte, half, place = tuple(map(Dim.fresh, (work.n.dim.extent, depth // 8, 2, 4)))
    indices = load(
        side.operand.buffer, DType.U8, linear([(n, side.stride), (byte, side.k_stride)], side.operand.offset)
    )
    value, stride = const(0, dtype), work.k.weight_stride
    for kept in (1, 0):
        index = linear(
            [(n, work.n.weight_stride), (byte, 4 * stride), (half, 2 * stride)], work.weights.offset + kept * stride
        )
        shifted = apply("shift_right", indices, cast(linear([(half, 4)], 2 * kept), DType.U8))
        is_here = apply("eq", apply("and", shifted, const(3, DType.U8)), cast(as_index(place), DType.U8))
        value = apply("where", is_here, load(work.weights.buffer, dtype, index), value)
    dense = space.temporary(dtype, [dim.extent for dim in dims])
    n_part, k_part = evolve(work.n, weight_stride=depth), evolve(work.k, weight_stride=1)
    template = evolve(work, weights=dense.operand, n=n_part, k=k_part, side=None, sides=())
    return [
        Group(dims, (), (dense.store(dims, value),), origin=group.origin),
        evolve(group, template=template, origin=group.origin + Origin(notes=(_NOTE,))),
    ]
