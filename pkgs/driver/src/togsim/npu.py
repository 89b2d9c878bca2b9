"""The simulation behind the `npu` device, and the functions of `torch.npu` that reach it."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from togsim.api import SESSION_LISTENERS, require_model
from togsim.arrivals import checked_stream, checked_time
from togsim.backend import BACKEND, set_ambient
from togsim.session import Session, open_session
from togsim_device import as_accelerator
from togsim_executor import Mode
from togsim_frontend import install_device
from togsim_report import Report
from togsim_target import Error, load_target

# Threads take turns on the session that they share.
_lock = threading.RLock()
_default: Callable[[], Session] = cache(lambda: Session(load_target("tpuv3"), Mode.BOTH))


@contextmanager
def serving_device(session: Callable[[], Session], on_session: Callable[[Session], None]) -> Iterator[None]:
    """Within it the device is PyTorch's accelerator, and outside any Simulator its work goes to `session()`.

    `on_session` is told of each Simulator and each `run`.
    """
    global _default
    before, _default = _default, session
    SESSION_LISTENERS.append(on_session)
    try:
        with as_accelerator(synchronize):
            yield
    finally:
        SESSION_LISTENERS.remove(on_session)
        _default = before


@contextmanager
def _current() -> Iterator[Session]:
    if (session := open_session()) is not None:
        yield session
    else:
        with _lock, (session := _default()).serving_device():
            yield session


def launch_model(
    model: Callable[..., Any], /, *inputs: Any, stream_index: int = 0, timestamp: float = 0, **keywords: Any
) -> Any:
    """Calls the model as one request of a stream. It arrives `timestamp` ns into the run, or now if that has passed."""
    require_model(model)
    stream, after_ns = checked_stream(stream_index, "stream_index"), checked_time(timestamp, "timestamp")
    with _current() as session, session.request(model, stream, session.arrival_ns(after_ns)):
        return model(*inputs, **keywords)


def synchronize(device: object = None) -> None:
    """Times the requests launched so far, with the partitions side by side."""
    with _current() as session:
        session.synchronize()


def report() -> Report:
    """All that has run on the open Simulator, or else on the device outside any."""
    with _current() as session:
        return session.report()


def get_device_name(device: object = None) -> str:
    """The name of the target that the device's work goes to."""
    with _current() as session:
        return session.target.name


def register_eager_to_compile(ops: Iterable[str]) -> None:
    """Has nothing to do, since every eager op of the device is compiled."""


class Event:
    """A moment of simulated time. Recording one synchronizes."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False) -> None:
        self._time_ns: float | None = None

    def record(self, stream: object = None) -> None:
        with _current() as session:
            session.synchronize()
            self._time_ns = session.now_ns

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        """It has passed as soon as it is recorded."""

    def elapsed_time(self, end_event: "Event") -> float:
        """In milliseconds."""
        if self._time_ns is None or end_event._time_ns is None:
            raise Error("both events must be recorded before the time between them is asked for")
        return (end_event._time_ns - self._time_ns) / 1e6


def register_device() -> None:
    set_ambient(_current)
    functions = (launch_model, synchronize, report, get_device_name, register_eager_to_compile, Event)
    install_device(BACKEND, {each.__name__: each for each in functions})
