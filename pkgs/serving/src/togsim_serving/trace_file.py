"""Reads a trace of requests from a CSV file with Azure's or Vidur's columns."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from togsim_serving.workload import Request
from togsim_target import Error

_AZURE = ("TIMESTAMP", "ContextTokens", "GeneratedTokens")
_VIDUR = ("arrived_at", "num_prefill_tokens", "num_decode_tokens")
_DATE = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)[T ]+(\d\d?):(\d\d):(\d\d)(?:[.,](\d{1,18}))? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?",
    re.ASCII,
)
_SECONDS = re.compile(r"(\d{1,12}\.?\d{0,30}|\.\d{1,30})(e-\d{1,2})?", re.ASCII | re.IGNORECASE)
_FULL_EXPONENT = re.compile(r"\d\.\d{15,30}e\+0\d", re.ASCII | re.IGNORECASE)
_COUNT = re.compile(r"(\d{1,9})(\.0)?", re.ASCII)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def read_trace(path: Path) -> list[Request]:
    """In the file's order, with times that count from the first arrival."""
    delimiter, rows = _rows(path)
    line, header = next(rows, (1, []))
    names = [name.lower() for name in header]
    columns = next((each for each in (_AZURE, _VIDUR) if all(names.count(name.lower()) == 1 for name in each)), None)
    if columns is None:
        raise Error(f"{path}:{line}: a trace needs, once each, the columns {', '.join(_AZURE)}; or {', '.join(_VIDUR)}")
    read, zoned = [], set()
    for line, cells in rows:
        place = f"{path}:{line}"
        if len(cells) < len(header) or any(cells[len(header) :]):
            raise Error(f"{place}: this row has {len(cells)} cells, and the header has {len(header)}")
        time, *counts = (cells[names.index(name.lower())] for name in columns)
        seconds, has_zone = _date(place, time) if columns is _AZURE else (_seconds(place, time, delimiter), False)
        zoned.add(has_zone)
        if len(zoned) > 1:
            raise Error(f"{place}: some timestamps have a time zone and some have none, so their order is not known")
        prompt, output = (_count(place, name, text) for name, text in zip(columns[1:], counts, strict=True))
        read.append((seconds, prompt, output, place))
    if not read:
        raise Error(f"{path}: the trace has no requests")
    first = min(seconds for seconds, *_ in read)
    return [Request(float(seconds - first), prompt, output, place) for seconds, prompt, output, place in read]


def _rows(path: Path) -> tuple[str, Iterator[tuple[int, list[str]]]]:
    """The delimiter, and each row that is not blank with its line."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Error(f"{path}: {error.strerror}") from None
    # Only digits are read, so other columns may be in any encoding.
    text = data.decode("utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig", "replace")
    delimiter = max(",;\t", key="".join(text.lstrip().splitlines()[:1]).count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)

    def rows() -> Iterator[tuple[int, list[str]]]:
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise Error(f"{path}:{reader.line_num}: not valid CSV: {error}") from None

    return delimiter, rows()


def _date(place: str, text: str) -> tuple[Decimal, bool]:
    """Its seconds, and whether it has a time zone."""
    if not (match := _DATE.fullmatch(text)):
        raise Error(
            f"{place}: TIMESTAMP is {text!r:.60}, and must be as in 2023-11-16 18:17:03.98, from the year to the "
            "seconds. A spreadsheet drops parts of a time unless its column is imported as text. For plain seconds, "
            f"name the columns {', '.join(_VIDUR)}"
        )
    year, month, day, hour, minute, second, fraction, zone = match.groups()
    offset = zone if zone and zone != "UTC" else "Z"
    try:
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute}:{second}{offset}")
    except ValueError as error:
        raise Error(f"{place}: TIMESTAMP is {text!r}: {error}") from None
    return int((moment - _EPOCH).total_seconds()) + Decimal(f"0.{fraction or 0}"), zone is not None


def _seconds(place: str, text: str, delimiter: str) -> Decimal:
    """Where commas do not separate cells they are decimal, unless they may also group thousands."""
    is_decimal = delimiter == ";" or (delimiter == "\t" and not re.fullmatch(r"[1-9]\d{0,2},\d{3}", text))
    number = text.replace(",", ".") if is_decimal else text
    if not _SECONDS.fullmatch(number) and not _FULL_EXPONENT.fullmatch(number):
        rounded = ". A spreadsheet rounds a number that it shows with an exponent" * ("e+" in text.lower())
        raise Error(f"{place}: arrived_at is {text!r:.60}, and must be seconds from 0, as in 12.5{rounded}")
    return Decimal(number)


def _count(place: str, column: str, text: str) -> int:
    match = _COUNT.fullmatch(text)
    if not match or not int(match[1]):
        raise Error(f"{place}: {column} is {text!r:.60}, and must be a whole number from 1, with no separators")
    return int(match[1])
