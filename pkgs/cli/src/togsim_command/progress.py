"""What the command line shows while it works."""

import sys
import time
from typing import Self

from togsim_executor import Observer

_CLEAR_LINE = "\r\x1b[K"
_LINE_SECONDS = 5


class Progress(Observer):
    """It goes to standard error: one line that changes on a terminal, and elsewhere a line an activity.

    A long activity adds a line with its count every few seconds.
    """

    def __init__(self) -> None:
        self._activity = ""
        self._printed_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if sys.stderr.isatty():
            print(end=_CLEAR_LINE, file=sys.stderr, flush=True)

    def progress(self, activity: str, done: int, total: int) -> None:
        if sys.stderr.isatty():
            print(_CLEAR_LINE + activity, f"{done}/{total}" if total else "", end="", file=sys.stderr, flush=True)
        elif activity != self._activity:
            print(activity + (f" ({total})" if total else ""), file=sys.stderr, flush=True)
            self._printed_at = time.monotonic()
        elif total and time.monotonic() - self._printed_at >= _LINE_SECONDS:
            print(f"{activity} {done}/{total}", file=sys.stderr, flush=True)
            self._printed_at = time.monotonic()
        self._activity = activity
