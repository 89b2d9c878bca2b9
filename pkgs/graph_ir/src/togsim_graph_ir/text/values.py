"""Reads the values in a graph's text: literals, records and expressions, each checked against the type expected."""

import ast
import math
import struct
from collections.abc import Callable, Mapping
from fractions import Fraction
from types import NoneType
from typing import Any, Literal

from attrs import define, field

from togsim_graph_ir.algebra import as_index, bitcast, linear, true, unsimplified
from togsim_graph_ir.expr import (
    Cast,
    Checked,
    Const,
    Dim,
    Expr,
    InBoundsMask,
    Index,
    Load,
    Reduce,
    TemplateResult,
    intern,
)
from togsim_graph_ir.text.syntax import DTYPE_NAMES, RECORDS, REQUIRED, alternatives_of, parameters_of, primitive_word
from togsim_ir.primitives import PRIMITIVES
from togsim_target import DType, Number, suggestion

_MAX_BITS = 64
_KIND_NAMES: Mapping[Any, str] = {
    NoneType: "None",
    int: "an integer",
    float: "a number",
    bool: "True or False",
    str: "a string",
    tuple: "a list",
    frozenset: "a list",
    Mapping: "a dictionary",
    DType: "an element type",
    Dim: "a dimension",
    Expr: "an expression",
    Index: "an index",
}


class SyntaxProblem(Exception):
    """What is wrong with a piece of the text."""

    def __init__(self, node: ast.expr | ast.stmt | ast.keyword, message: str) -> None:
        super().__init__(message)
        self.line = node.lineno


def _dim(extent: int, dynamic: bool = False) -> Dim:
    return Dim.fresh(extent, dynamic=dynamic)


def _load(buffer: str, dtype: DType, index: Index, guard: Expr | None = None, fill: Number | None = None) -> Expr:
    operands = index, guard or true()
    return intern(Load(dtype=dtype.computed_as, buffer=buffer, stored=dtype, fill=fill, operands=operands))


def _cast(value: Expr, to: DType) -> Expr:
    return intern(Cast(dtype=to.computed_as, source=value.dtype, to=to, operands=(value,)))


def _checked(
    value: Expr, bound: int, wraps: bool, user: str, guard: Expr | None = None, complaint: str | None = None
) -> Expr:
    complaint = parameters_of(Checked)["complaint"].default if complaint is None else complaint
    return intern(Checked(operands=(value, guard or true()), bound=bound, wraps=wraps, user=user, complaint=complaint))


def _reduce(primitive: str, value: Expr, over: frozenset[Dim]) -> Expr:
    return intern(Reduce(dtype=value.dtype, primitive=primitive, over=over, operands=(value,)))


def _result(number: int, dtype: DType, varies: frozenset[Dim]) -> Expr:
    return intern(TemplateResult(dtype=dtype, number=number, varies=varies))


def _in_bounds(varies: frozenset[Dim]) -> Expr:
    return intern(InBoundsMask(varies=varies))


def _nan(bits: int) -> float:
    return float(struct.unpack(">d", (bits % (1 << _MAX_BITS)).to_bytes(8))[0])


def _fraction(numerator: int, denominator: int) -> Fraction:
    if not denominator:
        raise ValueError("the denominator is 0")
    return Fraction(numerator, denominator)


def _range(start: int, stop: int, step: int = 1) -> range:
    return range(start, stop, step)


def _constant_maker(dtype: DType) -> Callable[[Number], Expr]:
    def make(value: Number) -> Expr:
        if dtype is DType.I64:
            raise ValueError("write an int64 constant as a plain integer")
        return intern(Const(dtype=dtype, value=float(value) if dtype.is_float else value))

    return make


# Expressions are made as they are written, with no simplification, so that a text and its graph correspond exactly.
_MAKERS: Mapping[str, Callable[..., Any]] = {
    **{record.__name__: record for record in RECORDS},
    **{name: _constant_maker(dtype) for dtype, name in DTYPE_NAMES.items()},
    "dim": _dim,
    "load": _load,
    "cast": _cast,
    "bitcast": bitcast,
    "checked": _checked,
    "reduce": _reduce,
    "result": _result,
    "in_bounds": _in_bounds,
    "nan": _nan,
    "Fraction": _fraction,
    "range": _range,
}
_PRIMITIVES = {primitive_word(name): name for name in PRIMITIVES}
BUILT_IN_NAMES: Mapping[str, object] = {name: dtype for dtype, name in DTYPE_NAMES.items()} | {
    "inf": math.inf,
    "nan": math.nan,
}


@define
class ValueReader:
    """`names` has what the text has defined so far, and `outer` what the whole file has."""

    outer: Mapping[str, object]
    names: dict[str, object] = field(factory=dict)

    def read(self, node: ast.expr, hint: Any) -> Any:
        """The value of the node, which must have the annotated type."""
        alternatives = alternatives_of(hint)
        kind, arguments = alternatives[0]
        if kind in (tuple, frozenset) and isinstance(node, ast.List | ast.Tuple):
            return kind([self.read(item, arguments[0]) for item in node.elts])
        if kind is Mapping and isinstance(node, ast.Dict):
            keys = [self.read(key or node, str) for key in node.keys]
            return {key: self.read(value, arguments[1]) for key, value in zip(keys, node.values, strict=True)}
        value = self._evaluate(node)
        for kind, arguments in alternatives:
            if value in arguments if kind is Literal else isinstance(value, kind):
                if kind is not int or not isinstance(value, bool):
                    return value
            elif kind is float and type(value) is int and len(alternatives) == 1:
                return float(value)
            elif kind in (Expr, Index) and (type(value) is int or isinstance(value, Dim | Expr)):
                return linear([], value) if isinstance(value, int) else as_index(value)
        names = (
            " or ".join(map(repr, arguments)) if kind is Literal else _KIND_NAMES.get(kind, kind.__name__)
            for kind, arguments in alternatives
        )
        raise SyntaxProblem(node, f"expected {' or '.join(names)}, not {excerpt(node)}")

    def _evaluate(self, node: ast.expr) -> object:
        match node:
            case ast.Constant(value=value):
                if isinstance(value, int) and value.bit_length() > _MAX_BITS:
                    raise SyntaxProblem(node, f"an integer has at most {_MAX_BITS} bits")
                return value
            case ast.Name(id=name):
                for scope in (self.names, self.outer):
                    if name in scope:
                        return scope[name]
                raise SyntaxProblem(node, f"{name} is not defined")
            case ast.Call(func=ast.Name(id=word)):
                return self._call(node, word)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                negated = self._evaluate(operand)
                return -negated if isinstance(negated, int | float) else self._index(node)
            case ast.BinOp():
                return self._index(node)
        return node

    def _index(self, node: ast.expr) -> Index:
        """A sum of terms, each an integer, a dimension or an expression, perhaps with an integer weight in front."""
        parts, constant, pending = list[tuple[Dim | Expr, int]](), 0, [(node, 1)]
        while pending:
            term, weight = pending.pop()
            match term:
                case ast.BinOp(op=ast.Add() | ast.Sub() as sign):
                    pending += (term.right, weight if isinstance(sign, ast.Add) else -weight), (term.left, weight)
                case ast.BinOp(op=ast.Mult()):
                    pending.append((term.right, weight * self.read(term.left, int)))
                case ast.UnaryOp(op=ast.USub()):
                    pending.append((term.operand, -weight))
                case ast.BinOp():
                    raise SyntaxProblem(term, "an index is a sum such as 8*d0 + d1 - 1; call a primitive for the rest")
                case _ if isinstance(value := self.read(term, int | Dim | Expr), int):
                    constant += weight * value
                case _:
                    parts.append((value, weight))
        return linear(parts, constant)

    def _call(self, node: ast.Call, word: str) -> object:
        if word in _PRIMITIVES:
            if node.keywords or not node.args:
                raise SyntaxProblem(node, f"{word} takes its operands by position")
            return unsimplified(_PRIMITIVES[word], *(self.read(operand, Expr) for operand in node.args))
        if word not in _MAKERS:
            raise SyntaxProblem(node, f"the graph IR has no {word}{suggestion(word, [*_MAKERS, *_PRIMITIVES])}")
        parameters = parameters_of(_MAKERS[word])
        if len(node.args) > len(parameters):
            raise SyntaxProblem(node, f"{word} takes at most {len(parameters)} arguments: {', '.join(parameters)}")
        given = dict(zip(parameters, node.args, strict=False))
        for each in node.keywords:
            if each.arg in given:
                raise SyntaxProblem(each, f"{word} is given {each.arg} twice")
            if each.arg is None or each.arg not in parameters:
                raise SyntaxProblem(each, f"{word} has no field {each.arg or '**'}; it has {', '.join(parameters)}")
            given[each.arg] = each.value
        if missing := [name for name, each in parameters.items() if name not in given and each.default is REQUIRED]:
            raise SyntaxProblem(node, f"{word} needs {', '.join(missing)}")
        arguments = {name: self.read(value, parameters[name].hint) for name, value in given.items()}
        try:
            return _MAKERS[word](**arguments)
        except ValueError as error:
            raise SyntaxProblem(node, f"{word}: {error}") from None


def excerpt(node: ast.AST, width: int = 60) -> str:
    """The start of a node's text."""
    text = ast.unparse(node).partition("\n")[0]
    return text if len(text) <= width else f"{text[:width]}..."
