"""The names in `vpu_unsupported`."""

from collections.abc import Sequence

from togsim_target.dtypes import ARITHMETIC_DTYPES

VECTOR_OPS = (
    *("add", "sub", "mul", "div", "rem", "fma", "neg", "abs", "sqrt", "round", "maximum", "minimum"),
    *("and", "or", "xor", "shl", "shr", "eq", "ne", "lt", "le", "gt", "ge", "where"),
    *("erf", "erfc", "tanh", "sinh", "cosh", "asinh", "acosh", "atanh", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("exp", "exp2", "expm1", "log", "log2", "log1p"),
)
ELEMENT_TYPES = tuple(dtype.value for dtype in ARITHMETIC_DTYPES)


def is_listed(unsupported: Sequence[str], op: str, element_type: str) -> bool:
    """An op alone stands for every type."""
    return op in unsupported or f"{op}:{element_type}" in unsupported
