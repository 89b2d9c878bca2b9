"""The 8-bit floats on the host, by PyTorch's names for them and with its rounding."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray


@frozen
class Format:
    """Without a sign, `largest` is the code of the greatest number, `overflow` of any greater, and `nan` of NaN."""

    fraction_bits: int
    bias: int
    largest: int
    overflow: int
    nan: int = 0x7F


E8M0 = "float8_e8m0fnu"
FORMATS: Mapping[str, Format] = {
    "float8_e4m3fn": Format(3, 7, largest=0x7E, overflow=0x7E),
    "float8_e5m2": Format(2, 15, largest=0x7B, overflow=0x7C),
    E8M0: Format(0, 127, largest=0xFE, overflow=0xFF, nan=0xFF),
}


def decode(codes: NDArray[np.uint8], name: str) -> NDArray[np.float32]:
    kind, wide = FORMATS[name], codes.astype(np.int32)
    if name == E8M0:
        return np.where(wide == kind.nan, np.nan, np.ldexp(1.0, wide - kind.bias)).astype(np.float32)
    code = wide & 0x7F
    exponent, fraction = np.divmod(code, 1 << kind.fraction_bits)
    significand = fraction + ((exponent > 0) << kind.fraction_bits)
    number = np.ldexp(significand.astype(np.float32), np.maximum(exponent, 1) - kind.bias - kind.fraction_bits)
    number = np.where(code <= kind.largest, number, np.where(code == kind.overflow, np.inf, np.nan))
    return np.where(wide >> 7, -number, number).astype(np.float32)


def encode(values: NDArray[Any], name: str) -> NDArray[np.uint8]:
    """Rounds to fp32 first, and then to nearest even."""
    kind = FORMATS[name]
    with np.errstate(over="ignore", invalid="ignore"):
        single = values.astype(np.float32)
        bits = single.view(np.uint32).astype(np.int64)
        magnitude, dropped = bits & 0x7FFF_FFFF, 23 - kind.fraction_bits
        if name == E8M0:
            return np.asarray(np.minimum((magnitude + (1 << 22) - (magnitude < 1 << 23)) >> 23, kind.nan), np.uint8)
        rounded = (magnitude + (1 << dropped - 1) - 1 + (magnitude >> dropped & 1)) >> dropped
        normal = np.minimum(rounded - ((127 - kind.bias) << kind.fraction_bits), kind.overflow)
        subnormal = np.rint(np.ldexp(np.abs(single), kind.bias - 1 + kind.fraction_bits))
        code = np.where(np.abs(single) < 2.0 ** (1 - kind.bias), subnormal, normal)
        return np.asarray(np.where(np.isnan(single), kind.nan, code) + (bits >> 31 << 7), np.uint8)
