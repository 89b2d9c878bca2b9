"""JSON files that hold nested lists of whole numbers."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from togsim_target import Error


def read_json(path: Path, option: str, others: str) -> Any:
    """The file that an option names, if it is none of the `others`. An array of floats saves 3 as 3.0, which is 3."""
    try:
        return json.loads(path.read_bytes(), parse_float=lambda text: int(x) if (x := float(text)).is_integer() else x)
    except OSError as error:
        raise Error(f"{option} {path}: {error.strerror}; give {others} or a JSON file") from None
    except (ValueError, RecursionError) as error:
        raise Error(f"{path}: not valid JSON: {error}") from None


def first_fault(value: object, levels: Sequence[str], place: str = "") -> str | None:
    """Where the value is not lists of these things, outermost first, with a whole number for each of the last."""
    subject = f"{place or 'the file'} is {json.dumps(value):.40}" if not isinstance(value, list) or not levels else ""
    if not levels:
        return None if type(value) is int and 0 <= value < 1 << 31 else f"{subject}, and must be a whole number from 0"
    if not isinstance(value, list):
        return f"{subject}, and must be a list of {levels[0]}s"
    if not value:
        return f"{place or 'the file'} has no {levels[0]}s"
    within = f" of {place}" if place else ""
    faults = (first_fault(item, levels[1:], f"{levels[0]} {number}{within}") for number, item in enumerate(value))
    return next(filter(None, faults), None)
