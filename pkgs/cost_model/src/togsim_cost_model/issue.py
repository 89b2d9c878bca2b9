"""The instructions that an expression takes, each by a letter for its unit."""

from collections.abc import Mapping, Sequence

from togsim_graph_ir import Apply, Cast, Checked, Const, Expr, Index
from togsim_ir.primitives import SPECIAL_FUNCTIONS
from togsim_target import DType

# The units are add, multiply, divide, special, convert, and load or store. A comparison is a k.
# Any other primitive is one addition.
_OF_FLOATS: Mapping[str, str] = {
    **dict.fromkeys(SPECIAL_FUNCTIONS, "s"),
    **dict.fromkeys(("mul", "square", "fma"), "m"),
    **dict.fromkeys(("truediv", "reciprocal", "sqrt"), "d"),
    **dict.fromkeys(("maximum", "minimum", "floor", "ceil", "trunc", "round"), "kakaa"),
    **dict.fromkeys(("relu", "where"), "ka"),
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


def of_conversion(dtype: DType) -> str:
    """Between a type in memory and the one that is computed in."""
    if dtype.is_float8:
        return "cac" if dtype is DType.E5M2 else "caacmaaa"
    return "" if dtype.computed_as is dtype and dtype is not DType.BOOL else "c"


def of_rounding(source: DType, to: DType) -> str:
    """From the type that is computed in to another."""
    return "a" * 15 + "cc" if to.is_float8 else "c" * (source is not to)


def stages_of(node: Expr) -> Sequence[str]:
    """Of a value that is no leaf, in the runs between which other work can be placed."""
    match node:
        case Apply(primitive="maximum" | "minimum", operands=(_, Const(dtype=DType.F32))):
            return ["ka"]
        case Apply(primitive="sigmoid"):
            return list(_OF_FLOATS["sigmoid"])
        case Apply(primitive="where"):
            return ["a"]
        case Apply():
            return [of_primitive(node.primitive, node.dtype)]
        case Cast(bitwise=False):
            return [of_rounding(node.operands[0].dtype, node.to), of_conversion(node.to) * node.to.is_float]
        case Cast():
            return ["c" * sum(each.computed_as is not each for each in (node.source, node.to))]
        case Index():
            return ["a" * bool(node.dims) + "ma" * len(node.operands)]
        case Checked():
            return ["aaaas"]
    return ["" if isinstance(node, Const) else "aa"]
