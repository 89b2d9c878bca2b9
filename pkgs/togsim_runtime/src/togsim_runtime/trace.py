"""A kernel's compiled trace, and the header that it is built against."""

import ctypes
import os
from pathlib import Path

from togsim_runtime.native import library
from togsim_target import Error


def trace_header() -> str:
    """The text of togsim_trace.h, to put before a trace's source."""
    return Path(__file__).with_name("togsim_trace.h").read_text(encoding="utf-8")


class Trace:
    """A loaded trace library. It stays loaded for the life of the process, so one path must not name two builds."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        try:
            self._library = ctypes.CDLL(os.path.abspath(path))
            abi = ctypes.c_int.in_dll(self._library, "togsim_trace_abi").value
            self.entry = ctypes.cast(self._library.togsim_trace, ctypes.c_void_p)
        except (OSError, ValueError, AttributeError) as error:
            raise Error(f"{path} is not a trace library ({error}); delete it and compile the kernel again") from None
        if abi != (expected := library().togsim_engine_abi()):
            raise Error(f"{path} has trace ABI {abi}, and this engine needs {expected}; compile the kernel again")
