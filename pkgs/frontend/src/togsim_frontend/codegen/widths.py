"""How long a kernel's vectors are."""

from togsim_frontend.codegen.planner import is_leaf
from togsim_frontend.loops.expr import Expr, Index, Reduce, postorder
from togsim_frontend.loops.group import Group
from togsim_ir.axis import round_up
from togsim_ir.lanes import VectorShape, rows_of
from togsim_target import Target

_REGISTERS = 28
_WIDTHS = (8, 4, 2, 1)


def _live_bytes(roots: list[Expr]) -> int:
    """The most bytes, for each element, that are live at once. Constants travel in scalar registers."""
    nodes = [node for node in postorder(roots, is_leaf) if node.dims]
    last_use = {operand: when for when, node in enumerate(nodes) if not is_leaf(node) for operand in node.operands}
    # What varies with fewer dimensions is computed outside the inner loop, and stays live throughout it.
    every = max((len(node.dims) for node in nodes), default=0)
    hoisted = {
        operand
        for node in nodes
        if len(node.dims) == every and not is_leaf(node)
        for operand in node.operands
        if 0 < len(operand.dims) < every
    }
    live: set[Expr] = set()
    most = 0
    for when, node in enumerate(nodes):
        live = {value for value in live if last_use.get(value, 0) >= when} | {node}
        most = max(most, sum(4 if isinstance(value, Index) else value.dtype.bytes for value in live | hoisted))
    return most


def widest(group: Group) -> int:
    """The greatest scalable width at which the group's values stay in registers."""
    roots = [root for store in group.stores for root in (store.value, *store.index.operands)]
    roots += [fed for _, fed in group.feeds]
    roots += [node.operands[0] for node in group.nodes if isinstance(node, Reduce)]
    roots += [operand for load in group.loads for operand in load.index.operands]
    needed = max(_live_bytes([root]) for root in roots) + 2 * max(
        node.dtype.bytes for node in postorder(roots, is_leaf)
    )
    return next((width for width in _WIDTHS if needed * width <= 8 * _REGISTERS), 1)


def vector_shape(rows: int, most: int, target: Target, exact: bool = False) -> VectorShape:
    """The widest vector that covers `rows` rows with little more padding than the narrowest; if `exact`, no more."""
    allowed = round_up(rows, rows_of(1, target)) * (1 if exact else 1.15)
    fitting = (width for width in _WIDTHS if width <= most and round_up(rows, rows_of(width, target)) <= allowed)
    return VectorShape.of(next(fitting), target)


def vector_shapes(rows: int, most: int, target: Target) -> list[VectorShape]:
    """The shape that `vector_shape` gives, and then the others, widest first."""
    others = (VectorShape.of(width, target) for width in _WIDTHS if width <= most)
    return list(dict.fromkeys([vector_shape(rows, most, target), *others]))
