"""Reads and writes mapping files: JSON from a kernel's key to the parameters that it pins."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from togsim_codegen.mapping.keys import KEY
from togsim_codegen.search import Pins
from togsim_graph_ir import Launch
from togsim_target import CompilerOptions, Error, read_text

_VERSION_KEY, _VERSION = "schema_version", 1
_EXAMPLE = '{"512_768_768": {"TILE_M": 128, "TILE_N": 256, "TILE_K": 256}}'
_WHOLE_NUMBER = re.compile(r"\+?([0-9]{1,18})(\.0*)?")


def _folded(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if (name := key.strip().lower()) in entries:
            raise Error(f"{key} is given twice; keep one")
        entries[name] = value
    return entries


def _number(key: str, name: str, value: object) -> int:
    whole = _WHOLE_NUMBER.fullmatch(str(int(value) if isinstance(value, bool) else value).strip())
    if whole is None or (name.startswith("TILE_") and (isinstance(value, bool) or not int(whole[1]))):
        kind = "a positive whole number" if name.startswith("TILE_") else "a whole number, 0 or more"
        raise Error(f"{key}: {name} must be {kind}, not {json.dumps(value)[:40]}")
    return int(whole[1])


def _with_sub_tiles(key: str, pins: dict[str, int]) -> Pins:
    """PyTorchSim gives the size of the pieces in which a tile arrives. Ours are always one array wide."""
    sizes = {axis: pins.pop(name) for axis in "MNK" if (name := f"SUB_TILE_{axis}") in pins}
    for axis, size in sizes.items():
        if not 1 <= size <= pins.get(f"TILE_{axis}", 0):
            raise Error(f"{key}: SUB_TILE_{axis} is {size}, and must be from 1 to a TILE_{axis} that is given too")
    return (
        {"SUB_TILES": int(any(size < pins[f"TILE_{axis}"] for axis, size in sizes.items()))} | pins if sizes else pins
    )


def _entries(text: str) -> dict[str, Pins]:
    try:
        entries = json.loads(text.replace("\N{NO-BREAK SPACE}", " "), object_pairs_hook=_folded)
    except json.JSONDecodeError as error:
        raise Error(f"line {error.lineno}: not valid JSON: {error.msg}; a mapping file is like {_EXAMPLE}") from None
    except (RecursionError, ValueError):
        raise Error(f"its nesting or a number is too large; a mapping file is like {_EXAMPLE}") from None
    if not isinstance(entries, dict):
        raise Error(f"expected an object, like {_EXAMPLE}")
    if (version := _number("the file", _VERSION_KEY, entries.pop(_VERSION_KEY, _VERSION))) != _VERSION:
        raise Error(f"its {_VERSION_KEY} is {version}, and this togsim reads {_VERSION}")
    for key, pins in entries.items():
        if not KEY.fullmatch(key):
            raise Error(f"{key!r} is no kernel's key; use M_N_K, or a key from the mappings.json that --out writes")
        if not isinstance(pins, dict):
            raise Error(f"{key} must map parameters to numbers, like {_EXAMPLE}")
    return {
        key: _with_sub_tiles(key, {name.upper(): _number(key, name.upper(), value) for name, value in pins.items()})
        for key, pins in entries.items()
    }


def read_mappings(target: CompilerOptions) -> Mapping[str, Pins]:
    """Empty unless the target's strategy asks for its file."""
    if not target.codegen_mapping_strategy.startswith("external"):
        return {}
    path = Path(target.codegen_external_mapping_file)
    text = read_text(path)
    try:
        return _entries(text)
    except Error as error:
        raise Error(f"{path}: {error}") from None


def mappings_text(launches: Iterable[Launch]) -> str:
    """A file that pins every one of these kernels as it was mapped, a kernel to a line."""
    entries = {launch.mapping.key: launch.mapping.parameters for launch in launches if launch.mapping}
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in {_VERSION_KEY: _VERSION, **entries}.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"
