"""Prints a graph. The text depends on the graph alone: no serial number, address or hash seed shows in it."""

import math
import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from attrs import define, field

from togsim_graph_ir.algebra import true
from togsim_graph_ir.expr import (
    Apply,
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
    postorder,
)
from togsim_graph_ir.graph import Graph
from togsim_graph_ir.group import Group
from togsim_graph_ir.launch import Kernel
from togsim_graph_ir.origin import Origin
from togsim_graph_ir.text.syntax import (
    DTYPE_NAMES,
    GROUP_FIELDS,
    LEADING_FIELDS,
    MAIN,
    NUMERIC_RECORDS,
    RECORDS,
    TRAILING_FIELDS,
    alternatives_of,
    parameters_of,
    primitive_word,
)
from togsim_target import DType, Number

_WIDTH = 120
_INDENT = "    "


def print_graph(graph: Graph) -> str:
    """The graph's canonical text: its regions, itself as `main`, and then its kernels, each once."""
    graphs = list(graph.walk())
    printer = _Printer({each: MAIN if each is graph else f"region{number}" for number, each in enumerate(graphs)})
    sections = [printer.shared_dims(step for each in graphs for step in each.steps if isinstance(step, Group))]
    sections += [list(printer.graph(each)) for each in graphs]
    sections += [list(printer.kernel(kernel)) for kernel in printer.kernels]
    return "\n\n".join("\n".join(section) for section in sections if section) + "\n"


def _number(value: Number) -> str:
    if not isinstance(value, float):
        return repr(value if isinstance(value, bool) else int(value))
    if math.isnan(value) and (bits := struct.pack(">d", value)) != struct.pack(">d", math.nan):
        return f"nan(0x{bits.hex()})"
    return float.__repr__(value)


def _block_string(text: str) -> str:
    lines = (line.encode("unicode_escape").decode().replace("'", "\\'") for line in text.split("\n"))
    return "'''\\\n" + "\n".join(lines) + "'''"


def _wrapped(opening: str, parts: Sequence[str], closing: str, indent: str) -> str:
    """On one line if it fits, and otherwise with a line for each part."""
    line = f"{opening}{', '.join(parts)}{closing}"
    if len(indent) + len(line) <= _WIDTH and "\n" not in line:
        return line
    return opening + "".join(f"\n{indent}{_INDENT}{part}," for part in parts) + f"\n{indent}{closing}"


def _dims_of(group: Group, nodes: Iterable[Expr]) -> set[Dim]:
    return set(group.every_dim).union(*(node.over if isinstance(node, Reduce) else node.dims for node in nodes))


@define
class _Printer:
    regions: Mapping[Graph, str]
    kernels: dict[Kernel, str] = field(factory=dict)
    _shared: dict[Dim, str] = field(factory=dict)
    # The names of the dimensions and expressions of the group being printed.
    _names: dict[Dim | Expr, str] = field(factory=dict)

    def shared_dims(self, groups: Iterable[Group]) -> list[str]:
        """Declares every dimension of the groups that share one, since the order of a group's dimensions matters."""
        dims = [_dims_of(group, group.nodes) for group in groups]
        users = Counter(dim for each in dims for dim in each)
        shared = {dim for each in dims if any(users[dim] > 1 for dim in each) for dim in each}
        self._shared = {dim: f"s{number}" for number, dim in enumerate(sorted(shared))}
        return [f"{name} = {self._declaration(dim)}" for dim, name in self._shared.items()]

    def graph(self, graph: Graph) -> Iterator[str]:
        yield f"def {self.regions[graph]}():"
        body = [
            *(f"buffers[{name!r}] = {self._record(buffer, _INDENT)}" for name, buffer in graph.buffers.items()),
            *(
                f"constants[{name!r}] = {None if data is None else data.hex()!r}"
                for name, data in graph.constants.items()
            ),
            *self._fields(graph, LEADING_FIELDS),
        ]
        for step in graph.steps:
            body += self._group(step) if isinstance(step, Group) else [self._record(step, _INDENT)]
        body += self._fields(graph, TRAILING_FIELDS)
        yield from (_INDENT + line for line in body or ["pass"])

    def kernel(self, kernel: Kernel) -> Iterator[str]:
        yield f"{self.kernels[kernel]} = Kernel("
        if kernel.spad_bytes is not None:
            yield f"{_INDENT}spad_bytes={kernel.spad_bytes},"
        if kernel.checks:
            yield f"{_INDENT}checks={self._value(kernel.checks, parameters_of(Kernel)['checks'].hint, _INDENT)},"
        yield f"{_INDENT}mlir={_block_string(kernel.mlir)},"
        yield f"{_INDENT}located_mlir={_block_string(kernel.located_mlir)},"
        yield ")"

    def _fields(self, graph: Graph, names: Sequence[str]) -> Iterator[str]:
        for name in names:
            if value := getattr(graph, name):
                yield f"{name} = {self._value(value, parameters_of(Graph)[name].hint, _INDENT)}"

    def _declaration(self, dim: Dim) -> str:
        return f"dim({int(dim.extent)}{', dynamic=True' if dim.dynamic else ''})"

    def _group(self, group: Group) -> Iterator[str]:
        indent, fields = 2 * _INDENT, parameters_of(Group)
        nodes = postorder([*group.template_functions, *(fed for _, fed in group.feeds), *group.nodes])
        dims = sorted(_dims_of(group, nodes))
        self._names = {dim: self._shared.get(dim, f"d{number}") for number, dim in enumerate(dims)}
        origin = [] if group.origin == Origin() else [self._record(group.origin, indent)]
        yield _wrapped("with Group(", origin, "):", _INDENT)
        body = []
        if own := [dim for dim in dims if dim not in self._shared]:
            body.append(f"{', '.join(self._names[dim] for dim in own)} = {', '.join(map(self._declaration, own))}")
        for name in GROUP_FIELDS:
            if name == "template":
                body += self._definitions(postorder(group.template_functions))
            if value := getattr(group, name):
                body.append(f"{name} = {self._value(value, fields[name].hint, indent)}")
        body += self._definitions(nodes)
        body += (f"feeds[{name!r}] = {self._expr(fed)}" for name, fed in group.feeds)
        body += (self._record(store, indent) for store in group.stores)
        yield from (_INDENT + line for line in body or ["pass"])

    def _definitions(self, nodes: Iterable[Expr]) -> Iterator[str]:
        """Names each expression that has no name yet. Constants and indices are written where they are used."""
        count = sum(isinstance(named, Expr) for named in self._names)
        for node in nodes:
            if not isinstance(node, Const | Index) and node not in self._names:
                self._names[node], count = f"v{count}", count + 1
                yield f"{self._names[node]} = {self._definition(node)}"

    def _definition(self, node: Expr) -> str:
        operands = [self._expr(operand) for operand in node.operands]
        guard = f", guard={operands[1]}" if isinstance(node, Load | Checked) and node.operands[1] is not true() else ""
        match node:
            case Apply():
                return f"{primitive_word(node.primitive)}({', '.join(operands)})"
            case Load():
                fill = "" if node.fill is None else f", fill={_number(node.fill)}"
                return f"load({node.buffer!r}, {DTYPE_NAMES[node.stored]}, {operands[0]}{guard}{fill})"
            case Cast(bitwise=True):
                return f"bitcast({operands[0]}, {DTYPE_NAMES[node.source]}, {DTYPE_NAMES[node.to]})"
            case Cast():
                return f"cast({operands[0]}, {DTYPE_NAMES[node.to]})"
            case Checked():
                usual = node.complaint == parameters_of(Checked)["complaint"].default
                limits = f"bound={int(node.bound)}, wraps={bool(node.wraps)}, user={node.user!r}"
                return f"checked({operands[0]}, {limits}{guard}{'' if usual else f', complaint={node.complaint!r}'})"
            case Reduce():
                return f"reduce({node.primitive!r}, {operands[0]}, over={self._dim_set(node.over)})"
            case InBoundsMask():
                return f"in_bounds({self._dim_set(node.varies)})"
        assert isinstance(node, TemplateResult)
        return f"result({node.number}, {DTYPE_NAMES[node.dtype]}, {self._dim_set(node.varies)})"

    def _dim_set(self, dims: Iterable[Dim]) -> str:
        return f"[{', '.join(self._names[dim] for dim in sorted(dims))}]"

    def _expr(self, node: Expr) -> str:
        if isinstance(node, Const):
            return f"{DTYPE_NAMES[node.dtype]}({_number(node.value)})"
        if not isinstance(node, Index):
            return self._names[node]
        parts = [
            (self._names[dim] if abs(weight) == 1 else f"{abs(weight)}*{self._names[dim]}", weight)
            for dim, weight in node.terms
        ]
        # With its weight always written, an index of one operand differs from that operand.
        parts += [
            (f"{abs(weight)}*{self._expr(each)}", weight)
            for each, weight in zip(node.operands, node.factors, strict=True)
        ]
        if node.constant or not parts:
            parts.append((str(abs(node.constant)), node.constant))
        text = "".join(f" {'-' if weight < 0 else '+'} {term}" for term, weight in parts)
        return text[3:] if text[1] == "+" else f"-{text[3:]}"

    def _record(self, record: Any, indent: str) -> str:
        """Fields that have their default values are left out."""
        parts, positional = list[str](), RECORDS[type(record)]
        for number, (name, parameter) in enumerate(parameters_of(record.__class__).items()):
            if (value := getattr(record, name)) != parameter.default:
                text = self._value(value, parameter.hint, indent + _INDENT)
                parts.append(text if len(parts) == number < positional else f"{name}={text}")
        return _wrapped(f"{type(record).__name__}(", parts, ")", indent)

    def _value(self, value: Any, hint: Any, indent: str) -> str:
        (kind, arguments), *others = alternatives_of(hint)
        if not others and kind in (int, float, bool):
            return _number(kind(value))
        if value is None or isinstance(value, str):
            return repr(value)
        if kind in (tuple, frozenset):
            items = [self._value(item, arguments[0], indent + _INDENT) for item in value]
            return _wrapped("[", sorted(items) if kind is frozenset else items, "]", indent)
        if kind is Mapping:
            entries = [f"{key!r}: {self._value(each, arguments[1], indent + _INDENT)}" for key, each in value.items()]
            return _wrapped("{", entries, "}", indent)
        match value:
            case Dim():
                return self._names[value]
            case Expr():
                return self._expr(value)
            case DType():
                return DTYPE_NAMES[value]
            case Graph():
                return self.regions[value]
            case Kernel():
                return self.kernels.setdefault(value, f"kernel{len(self.kernels)}")
        if type(value) in NUMERIC_RECORDS:
            numbers = (str(getattr(value, name)) for name in NUMERIC_RECORDS[type(value)])
            return f"{type(value).__name__}({', '.join(numbers)})"
        return self._record(value, indent) if type(value) in RECORDS else _number(value)
