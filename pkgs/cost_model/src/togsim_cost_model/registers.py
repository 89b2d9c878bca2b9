"""In which order to evaluate expressions, and how many vector registers that needs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from attrs import frozen

from togsim_graph_ir import Apply, Expr, InBoundsMask, Index, Load, Reduce, TemplateResult, postorder

# 28 registers, in bytes for each element of a vector of width 1.
_ROOM = 8 * 28


def is_leaf(node: Expr) -> bool:
    """Whether a step finds this value in the scratchpad, rather than computing it."""
    return isinstance(node, Load | Reduce | TemplateResult) and not isinstance(node, InBoundsMask)


@lru_cache(maxsize=1024)
def in_order(roots: tuple[Expr, ...]) -> Sequence[Expr]:
    """Each expression after its operands, so that few values are live at once.

    The deepest operand comes first, and whatever is the last to need a value comes as soon as it can.
    """
    depths, users = dict[Expr, int](), defaultdict[Expr, dict[Expr, None]](dict)
    for node in postorder(roots, is_leaf):
        operands = () if is_leaf(node) else node.operands
        depths[node] = 1 + max((depths[operand] for operand in operands), default=-1)
        for operand in operands:
            users[operand][node] = None
    order: dict[Expr, None] = {}
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, expanded = stack.pop()
        if node in order:
            continue
        if not (expanded or is_leaf(node)):
            stack += [
                (node, True),
                *((each, False) for each in sorted(node.operands, key=lambda each: -depths[each])[::-1]),
            ]
            continue
        order[node] = None
        for operand in () if is_leaf(node) else node.operands:
            users[operand].pop(node, None)
            last = users[operand] if len(users[operand]) == 1 and operand.dims else ()
            stack += ((user, True) for user in last if all(each in order for each in user.operands))
    return list(order)


def element_bytes(node: Expr) -> int:
    return 4 if isinstance(node, Index) and node.is_affine else node.dtype.bytes


def _bytes(values: Iterable[Expr]) -> int:
    return sum(map(element_bytes, values))


def temporary_bytes(node: Expr) -> int:
    """A remainder of floats is worked out in fp64, in many steps."""
    primitive = node.primitive if isinstance(node, Apply) and node.dtype.is_float else ""
    if primitive in ("fmod", "remainder", "floordiv"):
        return 64
    size = element_bytes(node)
    return size * (3 if primitive in ("pow", "atan2", "hypot", "nextafter") or size == 8 else 2)


@frozen
class Pressure:
    """In bytes for each element. Constants travel in scalar registers.

    Each vector in flight has its `own` live values. All vectors share those that are computed outside the inner loop,
    and the temporaries of the one operation at hand. They also share some `leaves`, which can be loaded on every trip
    instead.
    """

    own: int
    shared: int
    leaves: int

    @staticmethod
    def of(roots: Sequence[Expr]) -> "Pressure":
        return _pressure(tuple(roots))

    def fits(self, width: int, vectors: int = 1, keeps_leaves: bool = False) -> bool:
        return (vectors * self.own + self.shared + keeps_leaves * self.leaves) * width <= _ROOM


@lru_cache(maxsize=1024)
def _pressure(roots: tuple[Expr, ...]) -> Pressure:
    every = in_order(roots)
    nodes = [node for node in every if node.dims]
    computed = [(when, node) for when, node in enumerate(nodes) if not is_leaf(node)]
    last_use = {operand: when for when, node in computed for operand in node.operands} | dict.fromkeys(
        roots, len(nodes)
    )
    rank = max((len(node.dims) for node in nodes), default=0)
    inner = (node for _, node in computed if len(node.dims) == rank)
    hoisted = {operand for node in inner for operand in node.operands if 0 < len(operand.dims) < rank}
    live: set[Expr] = set()
    own = 0
    for when, node in enumerate(nodes):
        live = {value for value in live if last_use[value] > when} | {node}
        own = max(own, _bytes(live - hoisted))
    leaves = _bytes(filter(is_leaf, hoisted))
    return Pressure(own, _bytes(hoisted) - leaves + max(map(temporary_bytes, every), default=0), leaves)
