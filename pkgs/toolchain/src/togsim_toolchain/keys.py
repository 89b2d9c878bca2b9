"""A digest of a value, which is equal for equal values in any process."""

import hashlib
import struct
from collections.abc import Mapping
from enum import Enum

import attrs
import numpy as np


def digest(value: object) -> str:
    """Takes numbers, text, bytes, arrays, enums, attrs classes and containers of them.

    Types count, so 1, 1.0 and True differ, and so does the order of a mapping. A field with `eq=False` does not.
    """
    return hashlib.sha256(ascii(_plain(value)).encode()).hexdigest()


def _plain(value: object) -> object:
    if value is None or type(value) in (str, int, bool):
        return value
    match value:
        case Enum():
            return type(value).__name__, value.name
        case float():
            return struct.pack("<d", value)
        case tuple() | list():
            return [type(value).__name__, *map(_plain, value)]
        case Mapping():
            return ["mapping", *map(_plain, value.items())]
        case frozenset():
            return ["set", *sorted(map(digest, value))]
        case bytes():
            return "bytes", hashlib.sha256(value).digest()
        case np.ndarray():
            return str(value.dtype), value.shape, hashlib.sha256(value.data).digest()
    kind: type = type(value)
    if attrs.has(kind):
        return kind.__name__, [_plain(getattr(value, each.name)) for each in attrs.fields(kind) if each.eq]
    raise TypeError(f"a {type(value).__name__} is no plain value, so it cannot be part of a key")
