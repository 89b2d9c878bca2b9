"""From the language's values to the expressions that the vector unit evaluates."""

from collections.abc import Sequence

from attrs import frozen

from togsim_graph_ir import Checked, Dim, Expr, Reduce, cast, const, intern, padded, true, unsimplified
from togsim_loops.frame import Coordinate, Instruction
from togsim_target import DType
from togsim_tile import graph


@frozen(eq=False, kw_only=True, repr=False)
class Reduction(Reduce):
    """Its result is wanted along all that it `varies` with, even where its operand is the same throughout."""

    varies: frozenset[Dim]

    def _varies_with(self, inherited: frozenset[Dim]) -> frozenset[Dim]:
        return self.varies


def elementwise(node: graph.Const | graph.Apply | graph.Cast, operands: Sequence[Expr]) -> Expr:
    """16-bit floats are held as fp32 and rounded after every op, so no value depends on what is fused."""
    if isinstance(node, graph.Const):
        return cast(const(node.value, node.dtype), node.dtype)
    if isinstance(node, graph.Cast):
        return cast(operands[0], node.dtype)
    if node.op.primitive is None:
        added = Instruction(dtype=node.dtype.computed_as, operands=tuple(operands), name=node.op.name)
        return cast(intern(added), node.dtype)
    return cast(unsimplified(node.op.primitive, *operands), node.dtype)


def computed(node: graph.Node, dims: Sequence[Dim | None], operands: Sequence[Expr]) -> Expr:
    """A value that is in no buffer. `dims` has the dimension of each of its axes, or None for a unit axis."""
    match node:
        case graph.Iota():
            return intern(Coordinate(dtype=node.dtype, dim=dims[node.axis], start=node.start))
        case graph.Zeroed():
            dim = dims[node.axis]
            return padded(operands[0], dim, 0) if dim else operands[0]
        case graph.Checked():
            check = Checked(
                operands=(cast(operands[0], DType.I64), true()),
                bound=node.bound,
                wraps=operands[0].dtype.is_signed,
                user=node.source,
                complaint=node.complaint,
            )
            return cast(intern(check), node.dtype)
    assert isinstance(node, graph.Const | graph.Apply | graph.Cast), "other values are in buffers"
    return elementwise(node, operands)
