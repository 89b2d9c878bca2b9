"""The two ways to simulate: `run` for one call, and a `Simulator` for many."""

import os
import traceback
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from types import TracebackType
from typing import Any, Self

import torch
from attrs import frozen

from togsim.arrivals import checked_stream, checked_time
from togsim.session import Session
from togsim_executor import Mode
from togsim_report import Report
from togsim_target import Error, Target, load_target
from togsim_tile.host import Kernel

TargetLike = Target | str | os.PathLike[str]
# Each is told of the session behind every `run` and every `Simulator`.
SESSION_LISTENERS: list[Callable[[Session], None]] = []


@frozen
class Result:
    """`outputs` is what the model returns, or None in a mode that computes no values."""

    outputs: Any
    report: Report


def run(
    model: Callable[..., Any],
    *inputs: Any,
    target: TargetLike = "tpuv3",
    mode: str = "both",
    fast_handlers: bool = True,
    allow_host_ops: bool = False,
) -> Result:
    """Runs `model(*inputs)` wholly on the NPU, and independently of every other call.

    Gradients are off, unless the model is a training step: a function that calls `backward()`.

    `mode` is "both", "functional" (values), "timing" (cycles; meta tensors will do) or "compile". Without
    `fast_handlers`, every vector instruction runs on Spike's own handler: the same values, far more slowly. With
    `allow_host_ops`, what the NPU cannot run is not refused: it runs on the host, and the report lists it.
    """
    require_model(model)
    session = _session(target, mode, fast_handlers, allow_host_ops)
    outputs = session.call(model, inputs, place_of_caller())
    return Result(outputs, session.report())


class Simulator:
    """One timeline for this thread's work on the `npu` device, and its functions compiled with `backend="togsim"`.

    The arguments are those of `run`. Their gradients' accumulation and an optimiser's step run on the NPU too. Other
    code outside the compiled functions is the host's, and costs no cycles.
    """

    def __init__(
        self,
        target: TargetLike = "tpuv3",
        mode: str = "both",
        *,
        fast_handlers: bool = True,
        allow_host_ops: bool = False,
    ) -> None:
        self._session = _session(target, mode, fast_handlers, allow_host_ops)
        self._open: ExitStack | None = None

    @property
    def report(self) -> Report:
        """Everything that has run so far. Reading it synchronizes."""
        return self._session.report()

    def call(self, kernel: Kernel, /, *arguments: Any, **keywords: Any) -> None:
        """Runs a kernel of the tile language on torch tensors. Its outputs are written in place."""
        self._session.call_kernel(kernel, arguments, keywords)

    def launch(self, model: Callable[..., Any], *inputs: Any, stream: int = 0, at_ns: float | None = None) -> Any:
        """Makes `model(*inputs)` a request that arrives at `at_ns`, or now. Returns its outputs, as `run` has them.

        Streams are dealt to the target's partitions in turn. Nothing is timed before `synchronize`.
        """
        require_model(model)
        stream, at_ns = checked_stream(stream), None if at_ns is None else checked_time(at_ns, "at_ns")
        with self if self._open is None else nullcontext():
            return self._session.launch(model, inputs, stream, at_ns, place_of_caller())

    def synchronize(self) -> None:
        """Times the requests launched so far, with the partitions side by side. The clock then stands at their end."""
        self._session.synchronize()

    def keep_resident(self, *tensors: torch.Tensor) -> None:
        """The L2, if there is one, never evicts these tensors once a later call has fetched them."""
        for tensor in tensors:
            if not isinstance(tensor, torch.Tensor):
                raise Error(f"keep_resident takes tensors, as in *model.parameters(), not a {type(tensor).__name__}")
            self._session.keep_resident(tensor)

    def __enter__(self) -> Self:
        if self._open is not None:
            raise Error("this Simulator is already open; make another to nest them")
        self._open = ExitStack()
        self._open.enter_context(self._session.open())
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, frames: TracebackType | None
    ) -> None:
        opened, self._open = self._open, None
        if opened is not None:
            opened.__exit__(kind, error, frames)


def require_model(model: object) -> None:
    if isinstance(model, type) and issubclass(model, torch.nn.Module):
        raise Error(f"the model is the class {model.__name__}; pass an instance, as in {model.__name__}()")
    if not callable(model):
        raise Error(f"the model must be a module or a function, and this is a {type(model).__name__}")


def place_of_caller() -> tuple[str, int]:
    """The file and line that called the function that calls this."""
    caller = traceback.extract_stack(limit=3)[0]
    return caller.filename, caller.lineno or 1


def _session(target: TargetLike, mode: str, fast_handlers: bool, allow_host_ops: bool) -> Session:
    chip = target if isinstance(target, Target) else load_target(target)
    session = Session(chip, Mode.parse(mode), fast_handlers=fast_handlers, allow_host_ops=allow_host_ops)
    for listener in SESSION_LISTENERS:
        listener(session)
    return session
