"""Turns the extension module's failures into errors for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from togsim_runtime import _engine
from togsim_target import Error


@contextmanager
def errors_about(subject: str) -> Iterator[None]:
    """Raises a failure of the engine as an `Error` that starts with `subject`."""
    try:
        yield
    except _engine.EngineError as error:
        raise Error(f"{subject}: {error}") from None
