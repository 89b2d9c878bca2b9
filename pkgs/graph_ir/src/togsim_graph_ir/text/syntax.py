"""What the printer and the parser share: the words of the text, and the parameters of each."""

import inspect
import keyword
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache
from types import UnionType
from typing import Any, TypeAliasType, Union, get_args, get_origin, get_type_hints

import attrs

from togsim_graph_ir.graph import Iteration, Repeat
from togsim_graph_ir.group import Store
from togsim_graph_ir.launch import Check, DenseRead, Estimate, Kernel, KernelMapping, Launch, Packing, Prefetch
from togsim_graph_ir.operators import (
    AttentionOp,
    ConvolutionOp,
    ExternalOp,
    RoutedMatmulOp,
    ScanOp,
    SortOp,
    WeightGradientOp,
)
from togsim_graph_ir.operators.sliding import Sliding
from togsim_graph_ir.origin import Origin
from togsim_graph_ir.templates import (
    Attention,
    Contraction,
    ContractionDim,
    Operand,
    Routing,
    Scan,
    SideOperand,
    SortingNetwork,
    Stencil,
    Window,
)
from togsim_graph_ir.view import Buffer, View
from togsim_target import DType

DTYPE_NAMES: Mapping[DType, str] = {dtype: dtype.name.lower() for dtype in DType}
MAIN = "main"
# The fields of a graph that are assigned before its steps, and after them.
LEADING_FIELDS = ("inputs", "seeds", "carried", "dynamic")
TRAILING_FIELDS = ("assertions", "outputs")
GROUP_FIELDS = ("spad_bytes", "parallel", "reduced", "template")

# The classes that are written as calls of their own names, and how many of their fields are printed by position.
RECORDS: Mapping[type, int] = {
    **dict.fromkeys(
        (
            AttentionOp,
            ConvolutionOp,
            RoutedMatmulOp,
            WeightGradientOp,
            ExternalOp,
            ScanOp,
            SortOp,
            Launch,
            Kernel,
            Sliding,
        ),
        0,
    ),
    **dict.fromkeys((Attention, Contraction, Scan, SortingNetwork, Stencil), 0),
    **dict.fromkeys((ContractionDim, Window, Iteration, Repeat, KernelMapping), 1),
    **dict.fromkeys((Buffer, Check, Operand, Routing, Prefetch, Packing, DenseRead), 2),
    Estimate: 3,
    SideOperand: 3,
    Origin: 3,
    Store: 4,
    View: 4,
}
# Python's own types that are written as calls, with the attributes that are their arguments.
NUMERIC_RECORDS: Mapping[type, tuple[str, ...]] = {
    Fraction: ("numerator", "denominator"),
    range: ("start", "stop", "step"),
}

REQUIRED = inspect.Parameter.empty


@attrs.frozen
class Parameter:
    """A field of a record, or a parameter of a function. Its `default` may be REQUIRED."""

    hint: Any
    default: Any


@cache
def parameters_of(maker: Callable[..., Any]) -> Mapping[str, Parameter]:
    """The parameters of an attrs class or of a function, in order."""
    hints = get_type_hints(maker)
    if isinstance(maker, type):
        return {each.name: Parameter(hints[each.name], _default(each.default)) for each in attrs.fields(maker)}
    return {name: Parameter(hints[name], each.default) for name, each in inspect.signature(maker).parameters.items()}


def _default(default: Any) -> Any:
    return REQUIRED if default is attrs.NOTHING else default.factory() if hasattr(default, "factory") else default


@cache
def alternatives_of(hint: Any) -> tuple[tuple[Any, tuple[Any, ...]], ...]:
    """Each type that an annotation allows, as its class and its type arguments."""
    if isinstance(hint, TypeAliasType):
        return alternatives_of(hint.__value__)
    if get_origin(hint) in (Union, UnionType):
        return tuple(each for part in get_args(hint) for each in alternatives_of(part))
    return ((get_origin(hint) or hint, get_args(hint)),)


def primitive_word(primitive: str) -> str:
    """`and`, `or` and `not` take an underscore, since Python reserves them."""
    return f"{primitive}_" if keyword.iskeyword(primitive) else primitive


def is_graph_text(text: str) -> bool:
    """Whether the text is meant as a graph. In MLIR, no line starts with `def`."""
    return re.search(r"^def\s", text, re.MULTILINE) is not None
