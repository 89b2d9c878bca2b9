"""Imports that take seconds.

A tool imports PyTorch only once its arguments and its target have been accepted, so help and refusals come at once.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from togsim_target import Error

# Tracing and compiling make millions of small objects and few cycles, so Python's default of 700 wastes time.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


@contextmanager
def loading() -> Iterator[None]:
    """Around imports. One that fails is an Error."""
    # The objects that PyTorch makes as it loads all stay, so looking for garbage among them only takes time.
    gc.disable()
    try:
        yield
    except ImportError as error:
        raise Error(_explained(error)) from None
    finally:
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()


def _explained(error: ImportError) -> str:
    """The `togsim` package says where MLIR's bindings come from."""
    try:
        if (error.name or "").startswith("mlir"):
            import_module("togsim")
    except ImportError as explanation:
        return str(explanation)
    return str(error)
