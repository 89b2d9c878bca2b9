"""Reads a SCALE-Sim topology: a CSV file with a row for each convolution or GEMM."""

import argparse
import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from togsim_command.topology_columns import FORMS, name_and_sizes
from togsim_target import Error, read_text

# By the names on the command line. The first is the default, since SCALE-Sim's word is a byte.
DTYPES = {"int8": "int8", "bf16": "bfloat16", "fp16": "float16", "fp32": "float32"}

_DELIMITERS = ",;\t|"
# Each may be a variant of one function, of which Dynamo holds this many.
_MOST_LAYERS = 1024
# Three decimals would be a thousands separator's.
_NUMBER = re.compile(r"[0-9]{1,9}(\.0{1,2})?|[1-9](\.[0-9]+)?[eE]\+?0?[0-8]")


@frozen
class Gemm:
    name: str
    m: int
    n: int
    k: int

    @property
    def macs(self) -> int:
        return self.m * self.n * self.k


@frozen
class Convolution:
    """The input's size includes any padding. A depthwise one has `filters` for each channel."""

    name: str
    height: int
    width: int
    filter_height: int
    filter_width: int
    channels: int
    filters: int
    stride: int

    @property
    def is_depthwise(self) -> bool:
        return "DP" in self.name

    @property
    def macs(self) -> int:
        rows = (self.height - self.filter_height) // self.stride + 1
        columns = (self.width - self.filter_width) // self.stride + 1
        return rows * columns * self.filter_height * self.filter_width * self.channels * self.filters

    @property
    def leaves_a_margin(self) -> bool:
        return bool((self.height - self.filter_height) % self.stride or (self.width - self.filter_width) % self.stride)


type Layer = Gemm | Convolution
type _Row = tuple[int, list[str]]


def is_topology(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def add_dtype_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dtype", choices=DTYPES, help="the element type of a topology's layers (default: int8)")


def dtype_of(options: argparse.Namespace, paths: Sequence[Path]) -> str:
    """The name of the topologies' element type."""
    if (chosen := options.dtype) and not any(map(is_topology, paths)):
        raise Error("--dtype is for a topology; any other model has types of its own")
    return chosen or next(iter(DTYPES))


def topology_notes(layers: Sequence[Layer], dtype: str) -> Iterator[str]:
    yield f"A topology has no element type, so its layers run in {dtype}."
    if ragged := [layer.name for layer in layers if isinstance(layer, Convolution) and layer.leaves_a_margin]:
        yield (
            f"The stride of {', '.join(ragged[:3])}{', ...' * (len(ragged) > 3)} leaves a margin of the input. That "
            "gives no output here, as in PyTorch, where SCALE-Sim rounds the output's size up."
        )


def read_topology(path: Path) -> list[Layer]:
    """Titles and headers are skipped. Each layer has a name of its own, with no dot."""
    text = read_text(path)
    rows = max((_rows(text, delimiter, path) for delimiter in _DELIMITERS), key=lambda each: sum(map(_sizes_in, each)))
    start = next((at for at, row in enumerate(rows) if _sizes_in(row) > (len(row[1]) < 4)), None)
    if start is None:
        raise Error(f"{path}: it has no layer. A SCALE-Sim topology has a row for each, with {FORMS}")
    if len(rows) - start > _MOST_LAYERS:
        raise Error(f"{path}: a topology may have at most {_MOST_LAYERS:,} layers")
    # A title may stand between the header and the layers.
    header = next((cells for _, cells in reversed(rows[:start]) if len(cells) > 3), [])
    layers: dict[str, Layer] = {}
    for line, cells in rows[start:]:
        if cells != header:
            try:
                label, *sizes = name_and_sizes(cells, header)
                shown = "".join(each if each.isprintable() else " " for each in label.replace(".", "_"))
                name = base = " ".join(shown.split()) or f"line {line}"
                while name in layers:
                    name = f"{base} (line {line})" if name == base else f"{name}'"
                layers[name] = _layer(name, sizes)
            except Error as error:
                raise Error(f"{path}:{line}: {error}") from None
    return list(layers.values())


def _rows(text: str, delimiter: str, path: Path) -> list[_Row]:
    """Those that hold anything, without the empty cells at their ends, and the empty columns before them all."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise Error(f"{path}:{reader.line_num}: not CSV text: {error}") from None
    filled = [
        (line, cells, places)
        for line, cells in rows
        if (places := [at for at, cell in enumerate(cells) if cell]) and not cells[0].startswith(("#", "```"))
    ]
    first = min((places[0] for _, _, places in filled if len(places) > 2), default=0)
    return [(line, cells[min(first, places[0]) : places[-1] + 1]) for line, cells, places in filled]


def _sizes_in(row: _Row) -> int:
    return sum(bool(re.fullmatch(r"[-+]?\d[\d.,\seE+]*", cell)) for cell in row[1][1:])


def _layer(name: str, cells: Sequence[str]) -> Layer:
    if name.lower().rstrip(":") in ("total", "totals", "grand total"):
        raise Error("this row looks like a sum of the others; remove it, or give the layer another name")
    for cell in cells:
        if not (_NUMBER.fullmatch(cell) and float(cell) >= 1 and float(cell).is_integer()):
            raise Error(f"{cell!r:.40} is no size; write a whole number from 1 up, with no thousands separator")
    sizes = [int(float(cell)) for cell in cells]
    if len(sizes) == 3:
        return Gemm(name, *sizes)
    layer = Convolution(name, *sizes)
    if layer.filter_height > layer.height or layer.filter_width > layer.width:
        raise Error(
            f"the filter of {layer.filter_height} x {layer.filter_width} is larger than the input of {layer.height} x "
            f"{layer.width}, whose size must include any padding"
        )
    return layer
