"""Which part of a load's guard a DMA clamp can carry."""

from collections.abc import Iterator, Mapping

from attrs import frozen

from togsim_graph_ir.algebra import value_of
from togsim_graph_ir.expr import Apply, Dim, Expr, Index, Load
from togsim_ir.axis import ceil_div

type Box = Mapping[Dim, tuple[int, int]]


def conjuncts(guard: Expr) -> Iterator[Expr]:
    if isinstance(guard, Apply) and guard.primitive == "and":
        for operand in guard.operands:
            yield from conjuncts(operand)
    elif value_of(guard) is not True:
        yield guard


@frozen
class Guard:
    """A guard as a half-open range for some dimensions, and the conditions that are no such range."""

    box: Box
    rest: tuple[Expr, ...]

    @staticmethod
    def of(guard: Expr) -> "Guard":
        box: dict[Dim, tuple[int, int]] = {}
        rest = []
        for condition in conjuncts(guard):
            match condition:
                case Apply(primitive="ge", operands=(Index(terms=((dim, factor),), operands=()) as index, zero)) if (
                    value_of(zero) == 0
                ):
                    low, high = box.get(dim, (0, dim.extent))
                    if factor > 0:
                        box[dim] = max(low, ceil_div(-index.constant, factor)), high
                    else:
                        box[dim] = low, min(high, index.constant // -factor + 1)
                case _:
                    rest.append(condition)
        return Guard(box, tuple(rest))


def is_direct(load: Load) -> bool:
    """Whether one descriptor with no offset tile surely does this load."""
    return load.index.is_affine and not Guard.of(load.guard).rest
