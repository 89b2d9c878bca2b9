"""The error for an op that the language lacks."""

from collections.abc import Iterable

from togsim_target import Error, suggestion


class UnknownOpError(Error, AttributeError):
    """It is also an AttributeError, so that `hasattr` and Python's own probes work."""


def unknown_op(owner: str, name: str, known: Iterable[str]) -> UnknownOpError:
    names = [each for each in known if not each.startswith("_")]
    return UnknownOpError(f"the tile language has no {owner}{name}.{suggestion(name, names)} It has {', '.join(names)}")
