"""How long a kernel's vectors are."""

from togsim_cost_model.registers import Pressure
from togsim_graph_ir import Group, Reduce
from togsim_ir.axis import round_up
from togsim_ir.lanes import VectorShape, rows_of
from togsim_target import CompilerTarget

_WIDTHS = (8, 4, 2, 1)
# A wider vector saves loop overhead, which is worth about this many times the rows.
_MOST_PADDING = 1.15


def widest(group: Group) -> int:
    """The greatest scalable width at which the group's values stay in registers."""
    roots = [root for store in group.stores for root in (store.value, *store.index.operands)]
    roots += [fed for _, fed in group.feeds]
    roots += [node.operands[0] for node in group.nodes if isinstance(node, Reduce)]
    roots += [operand for load in group.loads for operand in load.index.operands]
    pressures = [Pressure.of([root]) for root in roots]
    return next((width for width in _WIDTHS if all(each.fits(width) for each in pressures)), 1)


def vector_shape(rows: int, most: int, target: CompilerTarget, exact: bool = False) -> VectorShape:
    """The widest vector that covers `rows` rows with little more padding than the narrowest; if `exact`, no more."""
    allowed = round_up(rows, rows_of(1, target)) * (1 if exact else _MOST_PADDING)
    fitting = (width for width in _WIDTHS if width <= most and round_up(rows, rows_of(width, target)) <= allowed)
    return VectorShape.of(next(fitting), target)


def vector_shapes(rows: int, most: int, target: CompilerTarget) -> list[VectorShape]:
    """The shape that `vector_shape` gives, and then the others, widest first."""
    others = (VectorShape.of(width, target) for width in _WIDTHS if width <= most)
    return list(dict.fromkeys([vector_shape(rows, most, target), *others]))
