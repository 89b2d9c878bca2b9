"""Verifies the types of one expression and its operands."""

from inspect import signature
from string import Formatter

from togsim_graph_ir.expr import Apply, Cast, Checked, Const, Expr, InBoundsMask, Index, Load, Reduce
from togsim_graph_ir.verifier.defect import Defect, require
from togsim_ir.primitives import PRIMITIVES, SPECIAL_FUNCTIONS
from togsim_target import DType

_ON_FLOATS = {*SPECIAL_FUNCTIONS, "sqrt", "rsqrt", "sigmoid", "reciprocal", "log10"}
_ON_FLOATS |= {"truediv", "atan2", "hypot", "copysign", "nextafter"}
_ON_INTEGERS = {"and", "or", "xor", "not", "shift_left", "shift_right", "threefry"}
_ARITY = {name: len(signature(rule).parameters) for name, rule in PRIMITIVES.items()}
_REDUCERS = ("add", "mul", "maximum", "minimum", "or", "xor")


def check_expression(node: Expr) -> None:
    dtypes = [operand.dtype for operand in node.operands]
    if node.dtype.computed_as is not node.dtype:
        raise Defect(f"{node.dtype.value} is computed with as {node.dtype.computed_as.value}")
    match node:
        case Apply():
            _check_primitive(node.primitive, dtypes)
        case Index():
            require(all(dtype is DType.I64 for dtype in dtypes), "an index adds up int64 values; cast the others")
            require(all(-(1 << 63) <= each < 1 << 63 for each in _numbers(node)), "an index must fit in an int64")
        case Load():
            require(dtypes[1] is DType.BOOL, "a guard must be a bool")
            require(node.fill is None, "only the code generator gives a load a fill; use where")
        case Const() if not node.dtype.is_float:
            least, greatest = node.dtype.limits
            if type(node.value) is not type(least) or not least <= node.value <= greatest:
                raise Defect(f"{node.value} is no {node.dtype.value}")
        case Cast(bitwise=True):
            require(node.source.computed_as is dtypes[0], f"a bitcast from {node.source.value} has a {dtypes[0].value}")
            require(node.source.bits == node.to.bits, "a bitcast keeps the width")
        case Checked():
            require(dtypes == [DType.I64, DType.BOOL], "checked takes an int64, and a bool as its guard")
            require(0 <= node.bound < 1 << 63, f"an index cannot have the bound {node.bound}")
            check_complaint(node.complaint)
        case Reduce():
            require(node.primitive in _REDUCERS, f"a reduction is by one of {', '.join(_REDUCERS)}")
            require(node.over and all(dim.extent > 1 for dim in node.over), "a reduction is over extents above 1")
            _check_primitive(node.primitive, dtypes * 2)
        case InBoundsMask():
            raise Defect("only the code generator makes in_bounds")


def _numbers(index: Index) -> list[int]:
    return [index.constant, *index.factors, *(weight for _, weight in index.terms)]


def _check_primitive(name: str, dtypes: list[DType]) -> None:
    if name not in PRIMITIVES:
        raise Defect(f"there is no primitive {name}")
    if len(dtypes) != (arity := _ARITY[name]):
        raise Defect(f"{name} takes {arity} operand{'s' * (arity > 1)}, not {len(dtypes)}")
    if name == "where":
        require(dtypes.pop(0) is DType.BOOL, "where takes a bool first")
    if any(dtype is not dtypes[0] for dtype in dtypes):
        raise Defect(f"{name} takes operands of one type, not {' and '.join(dtype.value for dtype in dtypes)}")
    if name in (_ON_INTEGERS if dtypes[0].is_float else _ON_FLOATS) or (name == "threefry" and dtypes[0].bits != 64):
        raise Defect(f"{name} does not take {dtypes[0].value}")


def check_complaint(complaint: str) -> None:
    """The message of a run-time check has no other fields than {value} and {bound}."""
    rule = "a complaint may have the fields {value} and {bound}; double any other brace"
    try:
        fields = {
            (name, spec, conversion) for _, name, spec, conversion in Formatter().parse(complaint) if name is not None
        }
    except ValueError:
        raise Defect(rule) from None
    require(fields <= {("value", "", None), ("bound", "", None)}, rule)
