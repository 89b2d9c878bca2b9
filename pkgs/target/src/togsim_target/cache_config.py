"""Reads the Accel-Sim cache string of `l2d_config`."""

import re

from attrs import frozen

from togsim_target.error import Error

_FORM = re.compile(
    r"(?P<kind>[SN]):(?P<sets>\d+):(?P<line>\d+):(?P<ways>\d+),(?:(?P<sector>\d+),)?"
    r"(?P<replace>\w):(?P<write>\w):(?P<allocate>\w):(?P<write_allocate>\w):(?P<index>\w)(?:,[\w:]+)*"
)
_POLICIES = {
    "replace": ("replacement policy", "LF"),
    "write": ("write policy", "TB"),
    "allocate": ("allocation policy", "mf"),
    "write_allocate": ("write allocation policy", "WNL"),
    "index": ("set index function", "L"),
}
_DEFAULT_SECTOR_BYTES = 32
_MAX_SECTORS_PER_LINE = 32
_MAX_LINES = 1 << 22


@frozen
class CacheConfig:
    """The geometry and policies of one channel's cache."""

    sets: int
    ways: int
    line_bytes: int
    sector_bytes: int
    lru: bool
    write_back: bool
    write_allocate: bool
    # Accel-Sim's naive write-allocate: a write miss sends DRAM the write, and a read of its sector.
    fetch_on_write_miss: bool


def parse_cache_config(text: str) -> CacheConfig:
    match = _FORM.fullmatch(text.replace(" ", ""))
    if not match:
        raise Error(f"{text!r} is not of the form S:SETS:LINE:WAYS,SECTOR,L:T:m:W:L")
    for group, (meaning, letters) in _POLICIES.items():
        if match[group] not in letters:
            raise Error(f"the {meaning} {match[group]!r} is not modelled; use {' or '.join(letters)}")
    sets, ways, line = int(match["sets"]), int(match["ways"]), int(match["line"])
    sector = int(match["sector"] or _DEFAULT_SECTOR_BYTES) if match["kind"] == "S" else line
    if not 1 <= sets * ways <= _MAX_LINES:
        raise Error(f"sets x ways is {sets * ways}, and must be from 1 to {_MAX_LINES}")
    if line.bit_count() != 1 or sector.bit_count() != 1 or not 1 <= line // sector <= _MAX_SECTORS_PER_LINE:
        raise Error(f"line and sector sizes must be powers of two, with 1 to {_MAX_SECTORS_PER_LINE} sectors a line")
    return CacheConfig(
        sets=sets,
        ways=ways,
        line_bytes=line,
        sector_bytes=sector,
        lru=match["replace"] == "L",
        write_back=match["write"] == "B",
        write_allocate=match["write_allocate"] != "N",
        fetch_on_write_miss=match["write_allocate"] == "W",
    )
