"""Estimates the cycles of one trip of a vector loop, by issuing its instructions in order.

It assumes the default pipeline, so that no setting of the pipeline changes a kernel's code.
"""

from collections.abc import Mapping, Sequence

from togsim_cost_model.registers import element_bytes, is_leaf
from togsim_graph_ir import Apply, Cast, Checked, Const, Expr, Index, Load
from togsim_ir.primitives import SPECIAL_FUNCTIONS
from togsim_target import DType

# By a letter for each kind of unit: how many there are, their cycles for a register, and their latency.
_UNITS = {"a": (4, 1, 1), "m": (4, 1, 2), "d": (4, 4, 10), "s": (1, 1, 10), "c": (4, 1, 2), "l": (4, 1, 2)}
_BRANCH_CYCLES = 2

# The instructions of a primitive, by their units. Any other primitive is one addition.
_OF_FLOATS: Mapping[str, str] = {
    **dict.fromkeys(SPECIAL_FUNCTIONS, "s"),
    **dict.fromkeys(("mul", "square", "fma"), "m"),
    **dict.fromkeys(("truediv", "reciprocal", "sqrt"), "d"),
    **dict.fromkeys(("maximum", "minimum", "floor", "ceil", "trunc", "round"), "aaaaa"),
    **dict.fromkeys(("relu", "where"), "aa"),
    **dict.fromkeys(("fmod", "remainder", "floordiv"), "daaaam" * 7),
    **dict.fromkeys(("pow", "atan2", "hypot", "nextafter"), "smsa" + "a" * 20),
    "rsqrt": "dd",
    "sigmoid": "asad",
}
_OF_INTEGERS: Mapping[str, str] = {
    **dict.fromkeys(("mul", "square", "fma"), "m"),
    **dict.fromkeys(("truncdiv", "fmod", "remainder", "floordiv"), "maamaaa"),
    "pow": "aamam" * 32,
    "threefry": "a" * 60,
}


def of_primitive(primitive: str, dtype: DType) -> str:
    return (_OF_FLOATS if dtype.is_float else _OF_INTEGERS).get(primitive, "a")


def of_store(dtype: DType) -> str:
    return "l" if dtype.computed_as is dtype and dtype is not DType.BOOL else "cl"


def _instructions(node: Expr) -> str:
    match node:
        case Load():
            return of_store(node.stored)[::-1]
        case Apply(primitive="truediv", operands=(_, Const(value=by))) if (
            float(by).hex().startswith("0x1.0000000000000")
        ):
            return "m"
        case Apply(primitive="maximum" | "minimum", operands=(_, Const())):
            return "aa"
        case Apply():
            return of_primitive(node.primitive, node.dtype)
        case Cast():
            return "c" if node.to.computed_as is node.to else "cc"
        case Index():
            return "a" * bool(node.dims) + "ma" * len(node.operands)
        case Checked():
            return "aaaas"
    return "l" if is_leaf(node) else "" if isinstance(node, Const) else "aa"


def trip_cycles(
    nodes: Sequence[Expr], once: frozenset[Expr], ends: Sequence[tuple[Expr, str]], width: int, vectors: int
) -> float:
    """For so many vectors in lockstep, which share the values in `once`.

    Each of `ends` is a value with the instructions that finally take it, such as those of a store.
    """
    free = {unit: [0] * count for unit, (count, _, _) in _UNITS.items()}
    ready: dict[Expr, list[int]] = {}
    cycle = began = 0
    sequence = [(node, () if is_leaf(node) else node.operands, _instructions(node)) for node in nodes]
    # The second trip meets the units as the first has left them.
    for _ in range(2):
        began, cycle = cycle, cycle + _BRANCH_CYCLES
        for node, operands, units in (*sequence, *((value, (value,), units) for value, units in ends)):
            registers, count = max(1, width * element_bytes(node) // 8), 1 if node in once else vectors
            known = [ready[operand] for operand in operands if operand in ready]
            times = [max((each[min(vector, len(each) - 1)] for each in known), default=0) for vector in range(count)]
            for unit in units:
                (_, each, latency), pool = _UNITS[unit], free[unit]
                for vector in range(count):
                    soonest = min(pool)
                    cycle = max(cycle, times[vector], soonest)
                    pool[pool.index(soonest)], times[vector] = cycle + registers * each, cycle + each - 1 + latency
            ready[node] = times
    return cycle - began
