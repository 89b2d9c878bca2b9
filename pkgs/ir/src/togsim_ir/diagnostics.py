"""Errors that say where an op is: its line in the `.mlir` text, and the source line that it was compiled from."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir

from togsim_ir.operations import ancestors, unstubbed
from togsim_target import Error

DEFAULT_FILE_NAME = "<mlir>"

# MLIR's parser gives this file name to the lines of the text that it reads.
TEXT = "-"
FILE_AND_LINE = re.compile(r'"((?:[^"\\\n]|\\.)*)":(\d+)')
_FILE_NAME_LABEL = "togsim.file_name"


def text_location(file_name: str) -> ir.Location:
    """The location of a module that was parsed from this file. Errors about the module's ops take the name from it."""
    printable = file_name.encode(errors="replace").decode()
    return ir.Location.name(_FILE_NAME_LABEL, ir.Location.file(printable, 0, 0))


def _unescaped(literal: str) -> str:
    """The value of a string that MLIR has printed, in which each unusual byte is a backslash and two hex digits."""
    escape = re.compile(rb"\\([0-9A-F]{2})|\\(.)")
    return escape.sub(lambda m: m[2] or bytes.fromhex(m[1].decode()), literal.encode()).decode(errors="replace")


def _file_name_of(op: ir.Operation) -> str | None:
    location = str([op, *ancestors(op)][-1].location)
    found = FILE_AND_LINE.search(location) if _FILE_NAME_LABEL in location else None
    return _unescaped(found[1]) if found else None


def _error(location: ir.Location, file_name: str | None, message: str) -> Error:
    lines = [(_unescaped(file), line) for file, line in FILE_AND_LINE.findall(str(location)) if int(line)]
    in_text = next((f"{file_name or DEFAULT_FILE_NAME}:{line}" for file, line in lines if file == TEXT), None)
    source = next((f"{file}:{line}" for file, line in lines if file != TEXT), None)
    if in_text and source and file_name:
        return Error(f"{in_text}: {message} (from {source})")
    where = source or in_text or file_name
    return Error(f"{where}: {message}" if where else message)


def error_at(op: ir.Operation, message: str) -> Error:
    """An error that starts with the op's `file:line: `, as far as that is known."""
    return _error(op.location, _file_name_of(op), message)


@contextmanager
def mlir_errors(within: ir.Operation | str | None) -> Iterator[None]:
    """Turns MLIR's first diagnostic into an Error. `within` is the module concerned, or the name of the text's file."""
    file_name = _file_name_of(within) if isinstance(within, ir.Operation) else within
    try:
        yield
    except unstubbed(ir).MLIRError as error:
        if not error.error_diagnostics:
            raise _error(ir.Location.unknown(), file_name, error.message) from None
        first = error.error_diagnostics[0]
        raise _error(first.location, file_name, first.message) from None
    except UnicodeDecodeError:
        # The bindings fail so on a diagnostic that quotes such a string.
        raise _error(ir.Location.unknown(), file_name, "a string in the IR is not UTF-8") from None
