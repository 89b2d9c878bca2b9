"""Reads IR text ahead of MLIR's parser, which trusts its input and recurses without limit.

It refuses what no kernel needs and might crash the parser, and it makes each `loc(...)` name its line of the text too.
"""

import re
from collections.abc import Mapping

from togsim_ir.diagnostics import DEFAULT_FILE_NAME, FILE_AND_LINE, TEXT
from togsim_ir.op_table import OPS
from togsim_ir.signature import ENTRY
from togsim_ir.trace_ops import TRACE_ENTRY
from togsim_ir.verifier import unknown_op_fault
from togsim_target import Error

MAX_NESTING = 200
MAX_AFFINE_MAP_CHARACTERS = 2000

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_TOKEN = re.compile(
    rf"""(?P<newline>\n) | (?P<skipped>//[^\n]* | -> | [%^@][\w$.-]+(?:\#\d+)? | \{{-\#)
    | (?P<open>[(\[{{<]) | (?P<close>[)\]}}>])
    | (?P<callee>(?:@|(?:llvm\.call_intrinsic|emitc\.call_opaque)[ ]*){_STRING})
    | (?P<generic_op>{_STRING})(?=\s*\() | (?P<string>{_STRING})
    | (?P<definition>[\#!][\w$-]++)(?=\s*=) | (?P<dialect>[\#!][\w$-]+(?:\.[\w$.-]*|(?=<))) | (?P<alias>[\#!][\w$-]+)
    | (?P<word>[A-Za-z_][\w$.]*)""",
    re.VERBOSE | re.ASCII,
)
_IN_LOCATION = re.compile(rf"{_STRING}|//[^\n]*|[()]")
_ALIAS = re.compile(r"#[\w$-]+")
_AFFINE_MAP = re.compile(rf"\s*<(?:->|[^>/]){{0,{MAX_AFFINE_MAP_CHARACTERS}}}+>")
_ARRAY = re.compile(r"\s*<\s*i(?:32|64)\s*[:>]")
_DIALECT_TYPES_AND_ATTRIBUTES = (
    *(f"!llvm.{name}" for name in ("ptr", "array", "struct", "func", "void")),
    *(f"#llvm.{name}" for name in ("linkage", "vscale_range", "fastmath", "overflow", "cconv")),
    *("#arith.fastmath", "#arith.overflow", "!emitc.ptr", "!emitc.opaque", "!emitc.size_t", "#emitc.opaque"),
)
_UNUSED_SYNTAX = frozenset(("affine_set", "dense_resource", "distinct", "sparse", "strided", "complex", "tuple", "{-#"))
_LOWERED_ENTRY = re.compile(rf'llvm\.func @{ENTRY}\b|"llvm\.func"|@{TRACE_ENTRY}\b|"{TRACE_ENTRY}"')
_MAX_ALIAS_DEPTH = 8


def screened(text: str, file_name: str | None) -> str:
    """The same text, line for line, with flat locations that name the text's line and then the source's."""
    lowered_dialects = ("llvm.", "emitc.") if _LOWERED_ENTRY.search(text) else ()
    # A location follows its op, which starts on `op_line`. For each open bracket, this is the line of its op.
    line, op_line, open_brackets = 1, 1, list[int]()
    position, alias = 0, ""
    locations: list[tuple[int, int, int]] = []
    location_aliases: dict[str, str] = {}

    def refusal(fault: str) -> Error:
        return Error(f"{file_name or DEFAULT_FILE_NAME}:{line}: {fault}")

    while found := _TOKEN.search(text, position):
        kind, token, position = found.lastgroup, found[0], found.end()
        if kind == "newline":
            line = op_line = line + 1
        elif kind == "open":
            open_brackets.append(op_line)
            if len(open_brackets) > MAX_NESTING:
                raise refusal(f"brackets are nested more than {MAX_NESTING} deep")
        elif kind == "close":
            op_line = open_brackets.pop() if open_brackets else op_line
        elif token in _UNUSED_SYNTAX or (kind == "dialect" and token not in _DIALECT_TYPES_AND_ATTRIBUTES):
            raise refusal(f"togsim's IR has no use for {token}")
        elif kind == "definition":
            alias = token
        elif kind == "alias" and alias:
            raise refusal(f"the alias {alias} cannot refer to another, {token}")
        elif token == "loc":
            if (end := _end_of_location(text, position)) is None:
                raise refusal("a location must be written as loc(...)")
            locations.append((found.start(), end, op_line))
            location_aliases[alias] = text[position:end]
            line, position = line + text.count("\n", position, end), end
        elif token == "affine_map" and not _AFFINE_MAP.match(text, position):
            raise refusal(f"an affine map must end with > within {MAX_AFFINE_MAP_CHARACTERS} characters")
        elif token == "array" and not _ARRAY.match(text, position):
            raise refusal("an array attribute must be of i64, as in array<i64: 4, 8>")
        elif kind == "generic_op" or (kind == "word" and ("." in token or token == "module")):
            name, alias = token.strip('"'), ""
            if not (name in OPS or name in ("module", "builtin.module") or name.startswith(lowered_dialects)):
                raise refusal(unknown_op_fault(name))
    return _with_flat_locations(text, locations, location_aliases)


def _end_of_location(text: str, start: int) -> int | None:
    """Just past the bracket that closes the one at `start`."""
    depth = 0
    for found in _IN_LOCATION.finditer(text, start) if text.startswith("(", start) else ():
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if depth == 0:
            return found.end()
    return None


def _source_of(location: str, aliases: Mapping[str, str]) -> str | None:
    """The first `"file":line` that a location leads to."""
    for _ in range(_MAX_ALIAS_DEPTH):
        if found := FILE_AND_LINE.search(location):
            return found[0]
        if not (alias := _ALIAS.search(location)):
            break
        location = aliases.get(alias[0], "")
    return None


def _with_flat_locations(text: str, locations: list[tuple[int, int, int]], aliases: Mapping[str, str]) -> str:
    pieces, done = [], 0
    for start, end, line in locations:
        source = _source_of(text[start:end], aliases)
        flat = f'fused["{TEXT}":{line}:0, {source}:0]' if source else f'"{TEXT}":{line}:0'
        pieces += [text[done:start], f"loc({flat})", "\n" * text.count("\n", start, end)]
        done = end
    return "".join([*pieces, text[done:]])
