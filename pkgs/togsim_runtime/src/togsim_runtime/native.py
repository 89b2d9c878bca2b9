"""Loads the C++ engine and describes a target to it."""

import ctypes
from ctypes import c_char_p, c_double, c_int64, c_void_p
from functools import cache
from pathlib import Path

from attrs import asdict

from togsim_target import Error, Target

_SETTINGS = (c_int64, c_void_p, c_void_p)
_START = (c_void_p, c_void_p, c_int64, c_int64, c_int64, c_int64, c_void_p, c_void_p, c_int64, c_void_p)


class Part(ctypes.Structure):
    _fields_ = (("core", c_int64), ("arguments", c_void_p), ("offset_count", c_int64), ("offsets", c_void_p))


@cache
def library() -> ctypes.CDLL:
    """The functions of cc/c_api.cc."""
    engine = ctypes.CDLL(str(Path(__file__).with_name("libtogsim_engine.so")))
    for function, arguments in (
        (engine.togsim_engine_create, (*_SETTINGS, c_void_p)),
        (engine.togsim_engine_keep_resident, (c_void_p, c_int64, c_int64)),
        (engine.togsim_engine_start, _START),
        (engine.togsim_engine_resume, (c_void_p, c_int64, c_void_p, c_void_p)),
        (engine.togsim_replay_dram, (*_SETTINGS, c_int64, c_void_p, c_void_p, c_void_p)),
    ):
        function.argtypes, function.restype = arguments, c_char_p
    engine.togsim_engine_destroy.argtypes, engine.togsim_engine_destroy.restype = (c_void_p,), None
    engine.togsim_engine_activity.argtypes = (c_void_p, c_int64, c_void_p)
    engine.togsim_engine_activity.restype = c_void_p
    return engine


def check(failure: bytes | None, place: str) -> None:
    """Raises what a function of the library returned, if anything."""
    if failure is not None:
        raise Error(f"{place}: {failure.decode()}")


def settings(target: Target) -> tuple[int, ctypes.Array[c_char_p], ctypes.Array[c_double]]:
    """A count, names and numbers. A setting that is a word becomes the name KEY=WORD."""
    numbers = {"dram_bytes_per_cycle": target.dram_bytes_per_cycle}
    if cache_config := target.l2:
        numbers |= {f"l2_{key}": value for key, value in asdict(cache_config).items()}
    for key, value in target.to_dict().items():
        if isinstance(value, str):
            numbers[f"{key}={value}"] = 1
        elif isinstance(value, int | float):
            numbers[key] = value
    count = len(numbers)
    names = (name.encode(errors="replace") for name in numbers)
    return count, (c_char_p * count)(*names), (c_double * count)(*numbers.values())
