"""Reads a CSV file that has a column for each setting and a row for each point."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from attrs import fields_dict

from togsim_sweep.grid import Settings, read_value
from togsim_target import Error, Target, read_text, suggestion

_DELIMITERS = ",;\t|"
# Where a comma is the decimal mark, this is a thousand and not one.
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_DECIMAL_COMMA = re.compile(r"[0-9]+,([0-9]{1,2}|[0-9]{4,})")
_REMARK = re.compile("(note|remark|comment|description)s?")
# A full row is a point whatever it starts with, so that none is dropped unseen.
_COMMENT = re.compile(r"#(\s|$)|```")

type _Rows = list[tuple[int, list[str]]]


def read_points(path: Path) -> list[Settings]:
    """An empty cell leaves its setting as the base has it. Titles, `#` comments and a column of notes are skipped."""
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")
    readings = {delimiter: _rows(text, delimiter, path) for delimiter in _DELIMITERS}
    delimiter = max(readings, key=lambda each: max((_known(cells) for _, cells in readings[each]), default=0))
    rows = readings[delimiter]
    start = next((at for at, (_, cells) in enumerate(rows) if _known(cells)), 0)
    if len(rows) < start + 2:
        raise Error(f"{path}: expected a header that names settings, and below it a row for each point")
    (header_line, header), *body = rows[start:]
    keys = _keys(header, f"{path}:{header_line}")
    points: list[Settings] = []
    for line, cells in body:
        if cells == header or (_COMMENT.match(cells[0]) and (len(cells) < len(header) or not any(cells[1:]))):
            continue
        point = {}
        for column, cell in enumerate(cells):
            if column < len(keys) and _REMARK.fullmatch(keys[column]):
                continue
            if cell and (column >= len(keys) or not keys[column]):
                raise Error(
                    f"{path}:{line}: column {column + 1} has {cell!r:.40}, and the header names no setting there"
                )
            if delimiter == ";" and _AMBIGUOUS.fullmatch(cell):
                raise Error(
                    f"{path}:{line}: {cell} may have a thousands separator or a decimal point; write it without"
                )
            if cell:
                is_decimal = delimiter == ";" and keys[column] != "name" and _DECIMAL_COMMA.fullmatch(cell)
                point[keys[column]] = read_value(cell.replace(",", ".") if is_decimal else cell)
        points.append(point)
    return points


def _rows(text: str, delimiter: str, path: Path) -> _Rows:
    """Those that hold anything, each with its line."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise Error(f"{path}:{reader.line_num}: not CSV text: {error}") from None
    return [(line, cells) for line, cells in rows if any(cells)]


def _key(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.lower())


def _known(cells: Sequence[str]) -> int:
    return len({_key(cell) for cell in cells} & fields_dict(Target).keys())


def _keys(header: Sequence[str], place: str) -> list[str]:
    keys = [_key(cell) for cell in header]
    for cell, key in zip(header, keys, strict=True):
        if key and key not in fields_dict(Target) and not _REMARK.fullmatch(key):
            hint = suggestion(key, fields_dict(Target)) or " A label goes in the column `name`, and remarks in `notes`."
            raise Error(f"{place}: the header has the unknown setting {cell!r:.60}.{hint}")
        if key and keys.count(key) > 1:
            raise Error(f"{place}: the header has {key} twice; keep one")
    return keys
