"""Runs programs in another process, so that a crash or a hang is the outcome of one program."""

import multiprocessing
from contextlib import suppress
from multiprocessing.connection import Connection

import torch

from tools.fuzz.recipe import Recipe
from tools.fuzz.trial import Outcome, Verdict, attempt

_PATIENCE_SECONDS = 600
_FAREWELL_SECONDS = 10


def _serve(connection: Connection) -> None:
    torch.set_num_threads(1)
    with suppress(EOFError):
        while True:
            connection.send(attempt(connection.recv()))


class Worker:
    def __init__(self) -> None:
        self._start()

    def attempt(self, recipe: Recipe) -> Outcome:
        try:
            self._connection.send(recipe)
            if self._connection.poll(_PATIENCE_SECONDS):
                outcome: Outcome = self._connection.recv()
                return outcome
            detail = f"no result after {_PATIENCE_SECONDS} seconds"
        except (EOFError, ConnectionError):
            self._process.join()
            detail = f"the process ended with status {self._process.exitcode}"
        self.close()
        self._start()
        return Outcome(Verdict.CRASHED, detail)

    def close(self) -> None:
        """The process leaves once its connection closes, unless it hangs."""
        self._connection.close()
        self._process.join(_FAREWELL_SECONDS)
        self._process.kill()
        self._process.join()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()
