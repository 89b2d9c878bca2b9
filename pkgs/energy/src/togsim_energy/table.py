"""The energy table: the built-in one, and a user's file that replaces some of its entries."""

import math
import re
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path

from attrs import frozen

from togsim_target import Error, Technology, read_mapping, suggestion

_NODE = re.compile(r"(\d{1,3}(?:\.\d+)?) ?nm", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# Beyond these, products of entries and counts could leave the range of a float.
_LEAST, _MOST = 1e-12, 1e12


@frozen
class Entry:
    """A `value` that holds at any node, or else values at some `nodes`, in nanometres and in order."""

    value: float | None
    nodes: tuple[tuple[float, float], ...] = ()
    source: str = ""

    def at(self, process_nm: float, built_in: "Entry") -> float:
        """Follows a power law through the two nearest nodes. From a single node, it scales as `built_in` does."""
        if self.value is not None:
            return self.value
        if len(self.nodes) == 1:
            ((node, value),) = self.nodes
            return value * built_in.at(process_nm, built_in) / built_in.at(node, built_in)
        spans = list(pairwise(self.nodes))
        (low_nm, low), (high_nm, high) = next((span for span in spans if process_nm <= span[1][0]), spans[-1])
        share = math.log(process_nm / low_nm) / math.log(high_nm / low_nm)
        if not low or not high:
            return max(0, low + share * (high - low))
        return low * math.exp(min(share * math.log(high / low), math.log(_MOST)))


type Entries = Mapping[str, Entry]


@cache
def built_in_entries() -> Entries:
    return _read(Path(__file__).with_name("table.yml"), None)


def read_replacements(technology: Technology) -> Entries:
    """The entries of the file that `energy_table` names, if it names one."""
    return _read(Path(technology.energy_table), built_in_entries()) if technology.energy_table else {}


def _read(path: Path, known: Entries | None) -> Entries:
    given, lines = read_mapping(path)
    entries = {}
    for key, value in given.items():
        if known is not None and key not in known:
            hint = suggestion(key, known)
            raise Error(f"{path}:{lines[key]}: unknown entry {key!r}.{hint} docs/energy.md lists them all.")
        parts = value if isinstance(value, dict) else {"value": value}
        places = {part: f"{path}:{lines.get(f'{key}.{part}', lines[key])}: {key}" for part in parts}
        entries[key] = _entry(parts, places, f"{path}:{lines[key]}: {key}")
    return entries


def _entry(parts: Mapping[str, object], places: Mapping[str, str], place: str) -> Entry:
    value, nodes = None, dict[float, float]()
    for part, text in parts.items():
        if part == "value":
            value = _number(text, places[part])
        elif (node := _NODE.fullmatch(part)) and float(node[1]) > 0:
            if float(node[1]) in nodes:
                raise Error(f"{places[part]} gives {part} twice; keep one")
            nodes[float(node[1])] = _number(text, places[part])
        elif part != "source":
            raise Error(f"{places[part]} has the unknown key {part!r}; use value, source, or a node such as 7nm")
    if (value is None) == (not nodes):
        raise Error(f"{place} needs either a value, or values at nodes, as in {{7nm: 0.9, 45nm: 2.5}}")
    return Entry(value, tuple(sorted(nodes.items())), str(parts.get("source") or ""))


def _number(text: object, place: str) -> float:
    if not isinstance(text, str) or not _NUMBER.fullmatch(text.strip()):
        shown = "empty" if text is None else f"{text!r:.60}"
        raise Error(f"{place} is {shown}, but must be a plain number with a decimal point; its name has the unit")
    if (number := float(text)) < 0:
        raise Error(f"{place} is {text}, but must not be negative")
    if number and not _LEAST <= number <= _MOST:
        raise Error(f"{place} is {text}, but must be 0, or from {_LEAST:g} to {_MOST:g}; its name has the unit")
    return abs(number)
