"""A call in a mode without values, as plain data that can be timed any number of times."""

from collections.abc import Sequence
from typing import Any

from attrs import frozen

from togsim_frontend.program import Program


@frozen(eq=False)
class Script:
    """The programs that a call runs, in order, each with its arguments. What an earlier one computes is a meta tensor.

    `host_ops` and `reused` are for the report.
    """

    calls: Sequence[tuple[Program, Sequence[Any]]]
    host_ops: tuple[str, ...] = ()
    reused: tuple[str, ...] = ()
