"""The record of the kernel that is running, and the user's line."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any

from attrs import define, field

from togsim_ir import Loop
from togsim_target import Error
from togsim_tile.graph import Cell, Numbered, Statement

_OUR_PACKAGES = ("togsim", "togsim_tile", "togsim_toolchain")


def user_frame() -> FrameType:
    """The innermost frame that is not ours."""
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__", "").partition(".")[0] in _OUR_PACKAGES:
        frame = frame.f_back
    return frame


def user_line() -> str:
    frame = user_frame()
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


def refusal(reason: str) -> Error:
    return Error(f"{user_line()}: {reason}")


@define(eq=False)
class Block:
    """The kernel's body, or one trip of the loops at `source`."""

    source: str
    loops: tuple[Loop, ...] = ()
    statements: list[Statement] = field(factory=list)
    made: set[Numbered] = field(factory=set)


@define
class Recording:
    """`blocks` are those that are open. `log` has a line for everything made so far, and so numbers it."""

    blocks: list[Block]
    log: list[str] = field(factory=list)

    def make[T: Numbered](self, kind: type[T], **parts: Any) -> T:
        for used in (*parts.get("operands", ()), *filter(None, [parts.get("cell")])):
            self._check_alive(used)
        made = kind(number=len(self.log), source=user_line(), **parts)
        self.log.append(f"{made.source}: {kind.__name__} {parts}")
        self.blocks[-1].made.add(made)
        if not isinstance(made, Cell):
            self.blocks[-1].statements.append(made)  # type: ignore[arg-type]
        return made

    def _check_alive(self, used: Numbered) -> None:
        if not any(used in block.made for block in self.blocks):
            raise refusal(
                f"this uses a tile from a trip of a loop that has ended; it was made at {used.source}. A loop cannot "
                "rebind an outer tile: make that a tl.accumulator before the loop, and update it with `+=` or "
                "`acc[...] = value`"
            )

    def is_open(self, loop: Loop) -> bool:
        return any(loop in block.loops for block in self.blocks)

    def close(self, block: Block) -> None:
        if self.blocks[-1] is not block:
            raise Error(
                f"{self.blocks[-1].source}: this loop over tiles did not run to its end. It cannot be left by `break` "
                "or `return`, nor be zipped with another; use tl.where, or one tl.tiles over both"
            )
        self.blocks.pop()


_current: ContextVar[Recording] = ContextVar("recording")


def is_recording() -> bool:
    return _current.get(None) is not None


def current() -> Recording:
    if not is_recording():
        raise refusal("tiles exist only inside a @tl.kernel; run one with sim.call(kernel, ...)")
    return _current.get()


def make[T: Numbered](kind: type[T], **parts: Any) -> T:
    return current().make(kind, **parts)


@contextmanager
def recording(body: Block) -> Iterator[Recording]:
    record = Recording([body])
    token = _current.set(record)
    try:
        yield record
        record.close(body)
    finally:
        _current.reset(token)
