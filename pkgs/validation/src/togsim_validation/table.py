"""Reads a CSV table of measurements, as people and spreadsheets save it."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import frozen

from togsim_target import Error, read_text, suggestion
from togsim_validation.programs import PROGRAMS, columns_of

_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6}
_UNITS = ("cycles", *_NANOSECONDS)
# The columns in which 0 means that there is none.
_MAY_BE_ZERO = ("pad", "qk_norm", "gelu", "window", "experts", "top_k")
_GROUPED = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_NUMBER = re.compile(r"[\d.,]+(e[+-]?\d+)?", re.IGNORECASE)
_SEPARATORS = ",;\t|"


@frozen
class Row:
    """`measured` counts the `unit`, which is cycles, ns, us or ms."""

    place: str
    name: str
    op: str
    sizes: Mapping[str, int]
    measured: float
    unit: str

    def in_its_unit(self, cycles: int, time_ns: float) -> float:
        return cycles if self.unit == "cycles" else time_ns / _NANOSECONDS[self.unit]


def _is_remark(line: str) -> bool:
    """A comment, or Excel's hint."""
    return line.strip().lower().startswith(("#", "sep="))


def _records(path: Path) -> Iterator[tuple[str, dict[str, str], str]]:
    lines = read_text(path).replace("\N{NO-BREAK SPACE}", " ").splitlines()
    filled = (n for n, line in enumerate(lines) if line.strip(_SEPARATORS + " ") and not _is_remark(line))
    start = next(filled, len(lines))
    first = "".join(lines[start : start + 1])
    # Remarks keep their places, for the sake of line numbers. Below the header, a line with all its cells is a row.
    separator = max(_SEPARATORS, key=first.count)
    lines = [
        "" if _is_remark(line) and (n < start or line.count(separator) < first.count(separator)) else line
        for n, line in enumerate(lines)
    ]
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True, strict=True)
    header: list[str] = []
    try:
        for record in reader:
            cells, place = [cell.strip() for cell in record], f"{path}:{reader.line_num}"
            if not any(cells):
                continue
            if not header:
                header = [
                    cell.lower().replace("\N{MICRO SIGN}", "u").replace("\N{GREEK SMALL LETTER MU}", "u")
                    for cell in cells
                ]
                if any(_NUMBER.fullmatch(cell) for cell in cells) and not any(unit in header for unit in _UNITS):
                    raise Error(
                        f"{place}: the table has no header. Add a first line that names the columns, such as M,K,N,ns"
                    )
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise Error(f"{place}: the column {twice[0]} is given twice; keep one")
                if sum(unit in header for unit in _UNITS) != 1:
                    raise Error(f"{place}: the header needs one column of measurements, named cycles, ns, us or ms")
            elif any(cells[len(header) :]):
                raise Error(f"{place}: the row has {len(cells)} cells, and the header {len(header)}")
            else:
                yield place, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False)), separator
    except csv.Error as error:
        raise Error(f"{path}:{reader.line_num}: not valid CSV: {error}") from None


def _number(place: str, column: str, text: str, separator: str, whole: bool) -> float:
    # Where cells end at commas, a point is a decimal point, unless the number is a count.
    if _GROUPED.fullmatch(text) and (separator != "," or whole or column == "cycles"):
        raise Error(
            f"{place}: {column} is {text}, in which the point may separate thousands or decimals. "
            f"Write {text.replace('.', '')}, or {text}0 if you mean {float(text):g}"
        )
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not (0 < number < 1e18 or (number == 0 and column in _MAY_BE_ZERO)) or (whole and not number.is_integer()):
        kind = "whole number" if whole else "number"
        raise Error(f"{place}: {column} must be a positive {kind}, in plain digits, and is {text[:40]!r}")
    return number


def _row(place: str, cells: Mapping[str, str], separator: str) -> Row:
    op = cells.get("op", "gemm").lower()
    if op not in PROGRAMS:
        raise Error(f"{place}: the op {op[:40]!r} is none of {', '.join(PROGRAMS)}.{suggestion(op, PROGRAMS)}")
    columns = columns_of(op, [name for name, cell in cells.items() if cell])
    if missing := [name for name, required in columns.items() if required and not cells.get(name)]:
        raise Error(f"{place}: a row of op {op} needs a value in the columns {', '.join(missing)}")
    sizes = {name: int(_number(place, name, cells[name], separator, whole=True)) for name in columns if cells.get(name)}
    if sizes.get("experts", 0) and not 0 < sizes.get("top_k", 0) <= sizes["experts"]:
        raise Error(f"{place}: top_k must be from 1 to the {sizes['experts']} experts")
    if sizes.get("norms", 2) not in (2, 4):
        raise Error(f"{place}: norms is {sizes['norms']}, and a layer has 2 or 4")
    unit = next(unit for unit in _UNITS if unit in cells)
    name = cells.get("workload") or f"{op}_{'x'.join(map(str, sizes.values()))}"
    return Row(place, name, op, sizes, _number(place, unit, cells[unit], separator, whole=False), unit)


def read_table(path: Path) -> list[Row]:
    rows = [_row(*record) for record in _records(path)]
    if not rows:
        raise Error(f"{path}: the table has no rows of measurements")
    return rows
