"""How many vector registers some expressions need."""

from collections.abc import Sequence
from functools import lru_cache

from attrs import frozen

from togsim_graph_ir import Apply, Expr, InBoundsMask, Index, Load, Reduce, TemplateResult, postorder

# 28 registers, in bytes for each element of a vector of width 1.
_ROOM = 8 * 28


def is_leaf(node: Expr) -> bool:
    """Whether a step finds this value in the scratchpad, rather than computing it."""
    return isinstance(node, Load | Reduce | TemplateResult) and not isinstance(node, InBoundsMask)


def _bytes(values: set[Expr]) -> int:
    return sum(4 if isinstance(value, Index) else value.dtype.bytes for value in values)


def _temporary_bytes(node: Expr) -> int:
    """A remainder of floats is worked out in fp64, in many steps."""
    is_remainder = isinstance(node, Apply) and node.primitive in ("fmod", "remainder", "floordiv")
    return 64 if is_remainder and node.dtype.is_float else 3 * node.dtype.bytes


@frozen
class Pressure:
    """In bytes for each element. Constants travel in scalar registers.

    Each vector in flight has its `own` live values. All vectors share those that are computed outside the inner loop,
    and the temporaries of the one operation at hand.
    """

    own: int
    shared: int

    @staticmethod
    def of(roots: Sequence[Expr]) -> "Pressure":
        return _pressure(tuple(roots))

    def fits(self, width: int, vectors: int = 1) -> bool:
        return (vectors * self.own + self.shared) * width <= _ROOM


@lru_cache(maxsize=256)
def _pressure(roots: tuple[Expr, ...]) -> Pressure:
    every = postorder(roots, is_leaf)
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
    return Pressure(own, _bytes(hoisted) + max(map(_temporary_bytes, every), default=0))
