"""A kernel's compiled trace, and the header that it is built against."""

import os
from pathlib import Path

from togsim_runtime import _engine
from togsim_target import Error


def trace_header() -> str:
    """Returns the text of togsim_trace.h, to put before a trace's source."""
    return Path(__file__).with_name("togsim_trace.h").read_text(encoding="utf-8")


class Trace:
    """One trace of a library, which stays loaded for the life of the process. So one path must not name two builds."""

    def __init__(self, path: str | os.PathLike[str], entry: str = "togsim_trace") -> None:
        try:
            self._library = _engine.TraceLibrary(os.fsencode(os.path.abspath(path)), entry)
        except _engine.EngineError as error:
            raise Error(f"{path} is not a trace library ({error}); delete it and compile the kernel again") from None
        if (abi := self._library.abi) != (expected := _engine.TRACE_ABI):
            raise Error(f"{path} has trace ABI {abi}, and this engine needs {expected}; compile the kernel again")
