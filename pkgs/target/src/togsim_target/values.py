"""Turns one key and value, from YAML, Python or a command line, into what `Target` holds."""

import difflib
import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

import yaml
from attrs import fields

from togsim_target.array_types import ARRAY_TYPES
from togsim_target.error import Error
from togsim_target.network import parse_network
from togsim_target.profile import Optimization
from togsim_target.settings import Range
from togsim_target.target import Target
from togsim_target.vector_ops import ELEMENT_TYPES, VECTOR_OPS

_TYPES: Mapping[str, Any] = {field.name: field.type for field in fields(Target)}
_NUMBER = re.compile(r"[+-]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][+-]?\d+)?")
# What YAML 1.1 makes of 2:4 without quotes.
_SEXAGESIMAL_2_4 = 124
_TYPE_ALIASES = {"float32": "fp32", "float16": "fp16", "bfloat16": "bf16", "float8": "fp8"}
_LEAST_RATE, _MOST_RATE = 1 / 1024, 64
_TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A question naming the nearest choice, with a space before it, or nothing if none is near."""
    nearest = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def unknown_keys(keys: Iterable[object], lines: Mapping[Any, int] | None = None) -> tuple[str, str] | None:
    """The first key that is no setting, and a message that names them all."""
    unknown = [key for key in keys if key not in _TYPES]
    for key in map(str, unknown):
        if key.startswith(("stonne_", "num_stonne_")):
            return key, f"{key} describes a sparse core, which is not modelled; remove it and use core_type: ws_mesh"
    if not unknown:
        return None
    places = ["", *(f" on line {lines[key]}" if lines and key in lines else "" for key in unknown[1:])]
    named = (f"{key!r}{place}.{suggestion(str(key), _TYPES)}" for key, place in zip(unknown, places, strict=True))
    return str(unknown[0]), f"unknown setting {' Also '.join(named)} docs/hardware.md lists them all."


def convert(key: object, value: object) -> Any:
    """The checked value of a setting. An error names the key, and the caller adds where it came from."""
    if unknown := unknown_keys([key]):
        raise Error(unknown[1])
    try:
        return _convert(str(key), value)
    except Error as error:
        raise Error(f"{key} is {'empty' if value is None else f'{value!r:.200}'}, but {error}") from None


def _convert(key: str, value: object) -> object:
    kind = _TYPES[key]
    if key == "partition":
        return _partition(value)
    if key == "sa_macs_per_cell":
        return _rates(value)
    if key == "sa_sparsity" and value in (None, False, _SEXAGESIMAL_2_4):
        return "2:4" if value else "none"
    if key == "vpu_unsupported":
        return _unsupported(value)
    if key == "file_notes":
        return tuple([value] if isinstance(value, str) else _names(value))
    if key == "icnt_network" and isinstance(value, str) and value.strip():
        return str(parse_network(value))
    if key == "plugins":
        return _paths(value)
    if key == "codegen_compiler_optimization":
        return _optimizations(value)
    if key == "core_type" and isinstance(value, list) and value:
        # PyTorchSim gives a type for each core.
        if any(str(item).lower() == "stonne" for item in value):
            raise Error("stonne is a sparse core, which is not modelled; use ws_mesh")
        (shared,) = {_choice(item, get_args(kind)) for item in value}
        return shared
    if get_origin(kind) is Annotated:
        return _number(value, *get_args(kind))
    if get_origin(kind) is Literal:
        return _choice(value, get_args(kind))
    if get_origin(kind) is tuple:
        return tuple(sorted(set(_names(value))))
    if kind is bool:
        if str(value).strip().lower() not in _TRUTHS:
            raise Error("must be true or false")
        return _TRUTHS[str(value).strip().lower()]
    if value is not None and not isinstance(value, str | os.PathLike):
        raise Error("must be text")
    return "" if value is None else str(value)


def _number(value: object, kind: type, limits: Range) -> float:
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        value = float(value)
    if isinstance(value, str) and limits == Range(0, 1):
        value = _TRUTHS.get(value.strip().lower())
    if not isinstance(value, numbers.Real) or (isinstance(value, bool) and limits != Range(0, 1)):
        raise Error("must be a plain number, with no unit or thousands separator")
    if not limits.low <= value <= limits.high or value == math.inf:  # type: ignore[operator]
        raise Error(f"must be from {limits.low:.0f} to {limits.high:.0f}")
    number = float(value)
    if kind is int and not number.is_integer():
        raise Error("must be a whole number")
    if limits.power_of_two and int(number).bit_count() != 1:
        raise Error("must be a power of two")
    return int(number) if number.is_integer() else number


def _choice(value: object, choices: tuple[str, ...]) -> str:
    word = "" if value is None else str(value).strip()
    for choice in choices:
        if choice.lower() == word.lower():
            return choice
    raise Error(f"must be one of: {', '.join(filter(None, choices))}.{suggestion(word, choices)}")


def _names(value: object) -> list[str]:
    if value is None:
        return []
    if isinstance(value, str):
        return re.findall(r"[^\s,\[\]'\"]+", value)
    if isinstance(value, list | tuple | set | frozenset) and all(isinstance(item, str) for item in value):
        return list(value)
    raise Error("must be a list of names")


def _unsupported(value: object) -> tuple[str, ...]:
    entries = set()
    for entry in _names(re.sub(r"\s*:\s*", ":", value) if isinstance(value, str) else value):
        op, colon, element_type = entry.partition(":")
        try:
            entries.add(_choice(op, VECTOR_OPS) + (colon and colon + _choice(element_type, ELEMENT_TYPES)))
        except Error as error:
            raise Error(
                f"each entry is an op, or an op and a type as in xor:int32; in {entry!r}, a part {error}"
            ) from None
    return tuple(sorted(entries))


def _paths(value: object) -> tuple[str, ...]:
    """They keep their order, and may hold spaces."""
    if isinstance(value, str):
        value = [part for part in (each.strip(" '\"") for each in value.strip().strip("[]").split(",")) if part]
    paths = [] if value is None else value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise Error("must be a list of Python files")
    return tuple(map(os.fspath, paths))


def _optimizations(value: object) -> tuple[str, ...]:
    if value is None:
        raise Error("must be all, none or a list of names")
    known = get_args(Optimization)
    chosen = {_choice(name, ("all", "none", *known)) for name in _names(value)}
    if "none" in chosen and len(chosen) > 1:
        raise Error("none cannot stand beside other names")
    return tuple(name for name in known if name in chosen or "all" in chosen)


def _written_out(value: object) -> object:
    """A mapping may be given as YAML text, as on a command line. Other text stays as it is."""
    try:
        return yaml.safe_load(value) if isinstance(value, str) else value
    except (yaml.YAMLError, RecursionError):
        return value


def _partition(value: object) -> tuple[tuple[str, int], ...]:
    problem = Error("must map cores to queues, as in {core_0: 0, core_1: 1}")
    value = _written_out(value)
    if value is None or value == ():
        return ()
    if not isinstance(value, Mapping) or not all(re.fullmatch(r"core_(0|[1-9]\d*)", str(core)) for core in value):
        raise problem
    return tuple(sorted((core, int(_number(queue, int, Range(0, 1023)))) for core, queue in value.items()))


def _rates(value: object) -> tuple[tuple[str, float], ...]:
    """Rates of 1 are left out, so that equal chips have equal settings."""
    if isinstance(value, str):
        value = re.sub(r":\s*", ": ", value if value.strip().startswith("{") else f"{{{value}}}")
    value = _written_out(value)
    if value is None or value == ():
        return ()
    if not isinstance(value, Mapping):
        raise Error("must map types to rates, as in {int8: 2, fp8: 2, fp32: 0.25}")
    rates: dict[str, float] = {}
    for given, rate in value.items():
        try:
            name = _choice(_TYPE_ALIASES.get(str(given).strip().lower(), given), ARRAY_TYPES)
        except Error as error:
            raise Error(f"the type {given!r} {error}") from None
        if name in rates:
            raise Error(f"it gives {name} twice")
        try:
            rates[name] = _number(rate, float, Range(0, _MOST_RATE))
        except Error as error:
            raise Error(f"the rate of {name} {error}") from None
        if 0 < rates[name] < _LEAST_RATE:
            raise Error(f"the rate of {name} must be at least 1/1024, or 0 for a type that the arrays lack")
    return tuple((name, rates[name]) for name in ARRAY_TYPES if rates.get(name, 1) != 1)
