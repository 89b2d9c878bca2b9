"""How a debugging tool sees the calls of a session."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from togsim.tile_program import TileCall
from togsim_executor import Observer, Program
from togsim_frontend import CapturedGraph


class Inspector(Observer):
    """An observer that also surrounds each call of a graph or of a hand-written kernel."""

    @contextmanager
    def call(self, work: CapturedGraph | TileCall, program: Program, arguments: Sequence[Any]) -> Iterator[None]:
        yield
