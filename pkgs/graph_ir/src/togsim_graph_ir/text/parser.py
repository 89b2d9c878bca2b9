"""Parses the statements of a graph's text."""

import ast
import warnings
from typing import Any

from attrs import define, field

from togsim_graph_ir.expr import Dim, Expr
from togsim_graph_ir.graph import Graph, Repeat, Step
from togsim_graph_ir.group import Group, Store
from togsim_graph_ir.launch import Kernel, Launch
from togsim_graph_ir.operators import Operator
from togsim_graph_ir.origin import Origin
from togsim_graph_ir.text.syntax import GROUP_FIELDS, LEADING_FIELDS, MAIN, TRAILING_FIELDS, parameters_of
from togsim_graph_ir.text.values import BUILT_IN_NAMES, SyntaxProblem, ValueReader, excerpt
from togsim_graph_ir.verifier.defect import Defect
from togsim_graph_ir.verifier.graphs import check_graph
from togsim_graph_ir.view import Buffer
from togsim_target import Error


def parse_graph(text: str, file: str = "<graph>", *, verify: bool = True) -> Graph:
    """The graph that the text describes. Errors name `file` and a line.

    `verify=False` skips the verifier, for text that `print_graph` wrote.
    """
    parser = _Parser()
    try:
        graph = parser.file(_statements(text, file))
        if graph is None:
            raise Error(f"{file}:1: there is no graph here; one starts with `def {MAIN}():`")
        if verify:
            check_graph(graph)
    except SyntaxProblem as problem:
        raise Error(f"{file}:{problem.line}: {problem}") from None
    except Defect as defect:
        raise Error(f"{file}:{parser.line_of(defect)}: {defect}") from None
    except (RecursionError, MemoryError):
        raise Error(f"{file}:{parser.line}: this is nested too deeply; give its parts names") from None
    return graph


def _statements(text: str, file: str) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            return ast.parse(text).body
    except SyntaxError as error:
        line = error.lineno or text.count("\n", 0, max(text.find("\0"), 0)) + 1
        raise Error(f"{file}:{line}: {error.msg}") from None
    except UnicodeEncodeError as error:
        raise Error(f"{file}:{text.count('\n', 0, error.start) + 1}: this is not Unicode text") from None


def _put[T](entries: dict[str, T], key: str, value: T, statement: ast.stmt) -> None:
    if key in entries:
        raise SyntaxProblem(statement, f"{key} is defined twice")
    entries[key] = value


@define
class _Parser:
    line: int = 1
    _globals: dict[str, object] = field(factory=lambda: dict(BUILT_IN_NAMES))
    # For each graph and group by its id, the line of each of its parts: by id, or by name for a field or a buffer.
    _lines: dict[int, dict[int | str, int]] = field(factory=dict)

    def file(self, statements: list[ast.stmt]) -> Graph | None:
        """Dimensions and kernels may be anywhere in the file. A region comes before the graphs that run it."""
        for statement in statements:
            if not isinstance(statement, ast.FunctionDef):
                self._define(statement, ValueReader(self._globals), self._globals, Dim | Kernel)
        for statement in statements:
            if isinstance(statement, ast.FunctionDef):
                _put(self._globals, statement.name, self._graph(statement), statement)
        return main if isinstance(main := self._globals.get(MAIN), Graph) else None

    def line_of(self, defect: Defect) -> int:
        """The line of the innermost part of the defect's path that has one."""
        line, lines = 1, dict[int | str, int]()
        for part in defect.path:
            lines = self._lines.get(id(part), lines)
            line = lines.get(part if isinstance(part, str) else id(part), line)
        return line

    def _define(self, statement: ast.stmt, reader: ValueReader, names: dict[str, object], hint: Any) -> list[object]:
        """Reads `a = x` or `a, b = x, y`, and gives the values."""
        self.line = statement.lineno
        pairs = list[tuple[ast.expr, ast.expr]]()
        match statement:
            case ast.Assign(targets=[ast.Tuple(elts=left)], value=ast.Tuple(elts=right)) if len(left) == len(right):
                pairs += zip(left, right, strict=True)
            case ast.Assign(targets=[target], value=value):
                pairs.append((target, value))
        named = [(target.id, value) for target, value in pairs if isinstance(target, ast.Name)]
        if not named or len(named) < len(pairs):
            raise SyntaxProblem(statement, f"this does not belong here: {excerpt(statement)}")
        for name, value in named:
            _put(names, name, reader.read(value, hint), statement)
        return [names[name] for name, _ in named]

    def _graph(self, definition: ast.FunctionDef) -> Graph:
        if definition.decorator_list or definition.returns or definition.type_params or ast.unparse(definition.args):
            raise SyntaxProblem(definition, f"write `def {definition.name}():`, and list its buffers in `inputs`")
        reader, steps, lines = ValueReader(self._globals), list[Step](), dict[int | str, int]()
        fields, buffers, constants = dict[str, Any](), dict[str, Buffer](), dict[str, bytes | None]()
        for statement in definition.body:
            self.line = line = statement.lineno
            match statement:
                case ast.Assign(targets=[ast.Subscript(value=ast.Name(id="buffers"), slice=key)], value=value):
                    _put(buffers, name := reader.read(key, str), reader.read(value, Buffer), statement)
                    lines[f"buffers[{name}]"] = line
                case ast.Assign(targets=[ast.Subscript(value=ast.Name(id="constants"), slice=key)], value=value):
                    _put(constants, name := reader.read(key, str), self._bytes(value, reader), statement)
                    lines[f"constants[{name}]"] = line
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in LEADING_FIELDS + TRAILING_FIELDS:
                    _put(fields, name, reader.read(value, parameters_of(Graph)[name].hint), statement)
                    lines[name] = line
                case ast.With():
                    steps.append(self._group(statement))
                case ast.Expr(value=value):
                    steps.append(reader.read(value, Operator | Launch | Repeat))
                    lines[id(steps[-1])] = line
                case ast.Pass():
                    pass
                case _:
                    raise SyntaxProblem(statement, f"this does not belong in a graph: {excerpt(statement)}")
        graph = Graph(buffers=buffers, constants=constants, steps=tuple(steps), **fields)
        self._lines[id(graph)] = lines | {id(graph): definition.lineno}
        return graph

    def _bytes(self, node: ast.expr, reader: ValueReader) -> bytes | None:
        digits = reader.read(node, str | None)
        try:
            return None if digits is None else bytes.fromhex(digits)
        except ValueError:
            raise SyntaxProblem(node, "a constant is None, or a string of two hexadecimal digits a byte") from None

    def _group(self, block: ast.With) -> Group:
        reader, stores, lines = ValueReader(self._globals), list[Store](), dict[int | str, int]()
        match block.items:
            case [ast.withitem(ast.Call(func=ast.Name(id="Group"), args=[] | [_] as arguments, keywords=[]), None)]:
                origin = reader.read(arguments[0], Origin) if arguments else Origin()
            case _:
                raise SyntaxProblem(block, "a group starts with `with Group():` or `with Group(Origin(...)):`")
        fields, feeds = dict[str, Any](), dict[str, Expr]()
        for statement in block.body:
            self.line = line = statement.lineno
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in GROUP_FIELDS:
                    _put(fields, name, reader.read(value, parameters_of(Group)[name].hint), statement)
                    lines[name] = line
                case ast.Assign(targets=[ast.Subscript(value=ast.Name(id="feeds"), slice=key)], value=value):
                    _put(feeds, name := reader.read(key, str), reader.read(value, Expr), statement)
                    lines[f"feeds[{name}]"] = line
                case ast.Expr(value=value):
                    stores.append(reader.read(value, Store))
                    lines[id(stores[-1])] = line
                case ast.Pass():
                    pass
                case _:
                    for defined in self._define(statement, reader, reader.names, Dim | Expr):
                        lines.setdefault(id(defined), line)
        fields = {"parallel": (), "reduced": ()} | fields
        group = Group(stores=tuple(stores), feeds=tuple(feeds.items()), origin=origin, **fields)
        self._lines[id(group)] = lines | {id(group): block.lineno}
        return group
