"""The C interface of cc/api.cc. ctypes releases the GIL for the length of each call."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, Structure, c_bool, c_char, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np

from togsim_isa_gemmini import AddedInstruction
from togsim_target import Target


class Status(IntEnum):
    DONE = 0
    RUNNING = 1
    FAULT = 2
    INDEX_TRAP = 3


class Setting(Structure):
    _fields_ = (("name", c_char_p), ("value", c_int64))


class Region(Structure):
    _fields_ = (
        ("address", c_uint64),
        ("data", c_void_p),
        ("size", c_uint64),
        ("writable", c_bool),
        ("executable", c_bool),
    )


class Image(Structure):
    _fields_ = (
        ("sections", POINTER(Region)),
        ("section_count", c_uint64),
        ("stack_top", c_uint64),
        ("scratchpad_end", c_uint64),
    )


class Failure(Structure):
    _fields_ = (("message", c_char * 512), ("value", c_int64), ("bound", c_int64), ("site", c_int64), ("pc", c_uint64))


class Request(Structure):
    _fields_ = (("instruction", c_int64), ("elements", c_uint64), ("result", c_void_p), ("sources", c_void_p * 3))


class Traffic(Structure):
    _fields_ = tuple((name, c_int64) for name in ("port", "array", "slot", "rows", "first_cycle", "last_cycle"))


class Cost(Structure):
    _fields_ = (("cycles", c_int64), ("traffic", POINTER(Traffic)), ("traffic_count", c_size_t))


@cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(Path(__file__).with_name("libtogsim_spike.so")))
    settings, words, regions = ((POINTER(element), c_size_t) for element in (Setting, c_uint64, Region))
    failure = POINTER(Failure)
    for function, result, parameters in (
        (loaded.togsim_spike_create, c_int, (*settings, c_bool, POINTER(c_void_p), failure)),
        (loaded.togsim_spike_destroy, None, (c_void_p,)),
        (loaded.togsim_spike_start, c_int, (c_void_p, POINTER(Image), c_uint64, *words, *regions, c_bool, failure)),
        (loaded.togsim_spike_offsets, POINTER(c_int64), (c_void_p, POINTER(c_size_t))),
        (loaded.togsim_spike_request, POINTER(Request), (c_void_p,)),
        (loaded.togsim_spike_resume, c_int, (c_void_p, c_int64, failure)),
        (loaded.togsim_spike_fallbacks, c_char_p, (c_void_p,)),
        (loaded.togsim_spike_cost, c_int, (*settings, POINTER(Image), *words, POINTER(Cost), failure)),
    ):
        function.restype, function.argtypes = result, parameters
    return loaded


def settings_of(target: Target, added: Sequence[AddedInstruction], poison: int | None = None) -> ctypes.Array[Setting]:
    """The target's integer settings, which C++ looks up by name."""
    derived = {"lanes": target.lanes, "vlen_bits": target.vlen_bits, "spad_bytes": target.spad_bytes}
    derived |= {"added_instructions": len(added), "poison": -1 if poison is None else poison}
    for number, each in enumerate(added):
        fields = {
            "match": each.encoding.match,
            "mask": each.encoding.mask,
            "sources": each.sources,
            "element_bytes": np.dtype(each.dtype).itemsize,
            "latency_cycles": each.latency_cycles,
            "cycles_per_register": each.cycles_per_register,
        }
        derived |= {f"added{number}_{name}": value for name, value in fields.items()}
    named = (target.to_dict() | derived).items()
    values = [Setting(name.encode(), value) for name, value in named if isinstance(value, int)]
    return (Setting * len(values))(*values)
