"""Records one of Inductor's loop bodies as expressions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import sympy
import torch
from torch._inductor.ops_handler import DefaultHandler
from torch._inductor.virtualized import OpsValue
from torch.utils._sympy import functions

from togsim_frontend.dtypes import DTYPES, dtype_of, torch_dtype
from togsim_frontend.origins import refusal
from togsim_graph_ir import (
    Checked,
    Dim,
    Expr,
    Origin,
    Store,
    View,
    after,
    apply,
    as_index,
    bitcast,
    bounds,
    cast,
    checked,
    const,
    intern,
    linear,
    load,
    nonzero,
    postorder,
    reduction,
    row_major,
    true,
    value_of,
)
from togsim_ir.primitives import PRIMITIVES, SPECIAL_FUNCTIONS
from togsim_target import DType

_RENAMED = {
    **{name: name.removeprefix("bitwise_").rstrip("_") for name in ("and_", "or_", "bitwise_and", "bitwise_or")},
    "bitwise_xor": "xor",
    "bitwise_not": "not",
    "mod": "fmod",
    "mul_rn": "mul",
    **dict.fromkeys(("int_truediv", "div_rn"), "truediv"),
    **dict.fromkeys(("lshift", "bitwise_left_shift"), "shift_left"),
    **dict.fromkeys(("rshift", "bitwise_right_shift"), "shift_right"),
}
_ON_FLOATS = {
    *SPECIAL_FUNCTIONS,
    "truediv",
    "sqrt",
    "rsqrt",
    "sigmoid",
    "reciprocal",
    "log10",
    "atan2",
    "hypot",
    "copysign",
}
_DIVISIONS = ("floordiv", "truncdiv", "remainder", "fmod")
_COMBINED_BY = {"sum": "add", "prod": "mul", "max": "maximum", "min": "minimum", "any": "or", "xor_sum": "xor"}
_INDEX_FUNCTIONS: Mapping[Any, str] = {
    sympy.Add: "add",
    sympy.Mul: "mul",
    sympy.Abs: "abs",
    **dict.fromkeys((functions.FloorDiv, functions.CleanDiv), "floordiv"),
    **dict.fromkeys((sympy.Mod, functions.Mod, functions.PythonMod), "remainder"),
    **dict.fromkeys((sympy.Min, functions.Min), "minimum"),
    **dict.fromkeys((sympy.Max, functions.Max), "maximum"),
}


def _promoted(operands: Sequence[Expr], floating: bool = False) -> list[Expr]:
    """Inductor nearly always converts first. Where it has not, a constant yields to a tensor of its own kind."""
    dtypes = {node.dtype for node in operands}
    if len(dtypes) > 1:
        rank = max(2 * dtype.is_float + (dtype is not DType.BOOL) for dtype in dtypes)
        ranked = [node for node in operands if 2 * node.dtype.is_float + (node.dtype is not DType.BOOL) == rank]
        leading = [node for node in ranked if value_of(node) is None] or ranked
        dtypes = {DTYPES[reduce(torch.promote_types, (torch_dtype(node.dtype) for node in leading))]}
    dtype = dtypes.pop()
    return [cast(node, DType.F32 if floating and not dtype.is_float else dtype) for node in operands]


class Recorder(DefaultHandler):
    """`symbols` gives the value of each loop variable; `indirect_indexing` adds the indices that come from data."""

    def __init__(
        self,
        symbols: Mapping[sympy.Symbol, Expr],
        reduced: Sequence[Dim],
        locate: Callable[[str], View],
        origin: Origin,
    ) -> None:
        self.stores: list[Store] = []
        self.asserts = False
        self._symbols: dict[sympy.Symbol, Expr] = dict(symbols)
        self._reduced, self._locate, self._origin = reduced, locate, origin
        self._guard = true()
        self._user = f"{origin.source or 'the model'}: {', '.join(origin.ops)}"
        # An axis of extent 1 reaches no address, so nothing but this list leads to the check of its index.
        self._checks: list[Expr] = []

    def _default(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Expr:
        primitive = _RENAMED.get(name, name)
        if name.startswith("logical_"):
            return apply(name.removeprefix("logical_"), *(cast(node, DType.BOOL) for node in args))
        if name.endswith("_to_int"):
            return cast(apply(name.removesuffix("_to_int"), args[0]), dtype_of(args[1], self._origin))
        if primitive not in PRIMITIVES:
            raise refusal(self._origin, f"the vector unit has no {name}")
        operands = [node if isinstance(node, Expr) else self._index(sympy.sympify(node)) for node in args]
        if primitive == "where":
            return apply(primitive, cast(operands[0], DType.BOOL), *_promoted(operands[1:]))
        operands = _promoted(operands, floating=primitive in _ON_FLOATS)
        if primitive in _DIVISIONS and not operands[1].dtype.is_float:
            operands[1] = nonzero(operands[1], self._guard, self._user)
        return apply(primitive, *operands)

    def _index(self, index: sympy.Expr) -> Expr:
        if index.is_Symbol:
            return self._symbols[index]
        if index.is_Number:
            return const(int(index), DType.I64) if index.is_Integer else const(float(index), DType.F64)
        parts = [self._index(argument) for argument in index.args]
        if isinstance(index, functions.Identity):
            return parts[0]
        if isinstance(index, functions.ModularIndexing):
            return apply("remainder", apply("floordiv", parts[0], parts[1]), parts[2])
        if index.func not in _INDEX_FUNCTIONS:
            raise refusal(self._origin, f"its index uses {index.func.__name__}")
        if any(part.dtype is not DType.I64 for part in parts):
            parts = _promoted(parts)
        elif isinstance(index, sympy.Add):
            return linear((part, 1) for part in parts)
        elif isinstance(index, sympy.Mul) and len(parts) == 2 and index.args[0].is_Integer:
            return linear([(parts[1], int(index.args[0]))])
        name = _INDEX_FUNCTIONS[index.func]
        return apply(name, parts[0]) if len(parts) == 1 else reduce(partial(apply, name), parts)

    def constant(self, value: bool | float | int, dtype: torch.dtype) -> Expr:
        return const(value, dtype_of(dtype, self._origin))

    def index_expr(self, expr: sympy.Expr, dtype: torch.dtype) -> Expr:
        return cast(self._index(sympy.sympify(expr)), dtype_of(dtype, self._origin))

    value_expr = index_expr

    def identity(self, x: Expr) -> Expr:
        return x

    def to_dtype(
        self, x: Expr, dtype: torch.dtype, src_dtype: torch.dtype | None = None, use_compute_types: bool = True
    ) -> Expr:
        return cast(x, dtype_of(dtype, self._origin))

    def to_dtype_bitcast(self, x: Expr, dtype: torch.dtype, src_dtype: torch.dtype) -> Expr:
        return bitcast(x, dtype_of(src_dtype, self._origin), dtype_of(dtype, self._origin))

    def masked(self, mask: Expr, body: Callable[[], Any], other: Any) -> Expr:
        outer, mask = self._guard, cast(mask, DType.BOOL)
        self._guard = apply("and", outer, mask)
        inside = body()
        self._guard = outer
        inside = inside.value if isinstance(inside, OpsValue) else inside
        return apply("where", mask, inside, const(other, inside.dtype))

    def indirect_indexing(self, x: Expr, size: sympy.Expr, check: bool = True, wrap_neg: bool = True) -> sympy.Expr:
        """Every index is checked, even one that Inductor trusts, because nothing may leave its tensor."""
        symbol = sympy.Symbol(f"indirect{len(self._symbols)}", integer=True, nonnegative=True)
        self._symbols[symbol] = checked(x, self._guard, int(size), wrap_neg, self._user)
        self._checks.append(self._symbols[symbol])
        return symbol

    def _after_checks(self, value: Expr, *others: Expr) -> Expr:
        """The value, once every index so far has been checked, even one that neither it nor the others use."""
        used = set(postorder([value, *others]))
        unused, self._checks = [check for check in dict.fromkeys(self._checks) if check not in used], []
        return reduce(lambda result, check: after(check, result), unused, value)

    def device_assert_async(self, holds: Expr, message: str) -> Expr:
        self.asserts = True
        failed = cast(apply("not", cast(holds, DType.BOOL)), DType.I64)
        complaint = message.replace("{", "{{").replace("}", "}}")
        return intern(
            Checked(operands=(failed, self._guard), bound=1, wraps=False, user=self._user, complaint=complaint)
        )

    def load(self, name: str, index: sympy.Expr) -> Expr:
        home = self._locate(name)
        return load(home.buffer, home.dtype, self._address(home, index), self._guard)

    def _address(self, home: View, index: sympy.Expr) -> Expr:
        return linear([(self._index(sympy.sympify(index)), 1)], home.offset)

    def store(self, name: str, index: sympy.Expr, value: Expr, mode: str | None = None) -> None:
        home = self._locate(name)
        if mode not in (None, "atomic_add") or (mode and (home.dtype is DType.BOOL or home.dtype.is_float8)):
            raise refusal(
                self._origin, f"the DMA engine adds numbers as it stores, and cannot do {mode} on {home.dtype.value}"
            )
        address = as_index(self._address(home, index))
        value = self._after_checks(value, address)
        self.stores.append(Store(home.buffer, home.dtype, address, value, accumulates=mode is not None))

    def store_reduction(self, name: str, index: sympy.Expr, value: Expr) -> None:
        self.store(name, index, value)

    def reduction(self, dtype: torch.dtype, src_dtype: torch.dtype, reduction_type: str, value: Any) -> Expr:
        if reduction_type in ("argmax", "argmin"):
            value, place = value if isinstance(value, tuple) else (value, linear(row_major(self._reduced)))
            return self._first_extreme(
                _COMBINED_BY[reduction_type[3:]], self._after_checks(value), cast(place, DType.I64)
            )
        if reduction_type not in _COMBINED_BY:
            raise refusal(self._origin, f"the vector unit has no {reduction_type} reduction")
        operand = cast(self._after_checks(value), dtype_of(dtype, self._origin).computed_as)
        return reduction(_COMBINED_BY[reduction_type], operand, self._reduced)

    def _first_extreme(self, primitive: str, value: Expr, place: Expr) -> Expr:
        """Two reductions: the extreme, and then the first place that holds it. A NaN is the extreme of either kind."""
        found = apply("eq", value, reduction(primitive, value, self._reduced))
        found = apply("or", found, apply("isnan", value)) if value.dtype.is_float else found
        span = bounds(place)
        narrow = DType.I32 if span and span[1] < 1 << 31 else DType.I64
        candidates = apply("where", found, cast(place, narrow), const(narrow.limits[1], narrow))
        return cast(reduction("minimum", candidates, self._reduced), DType.I64)
