"""Connects the `npu` device to the backend: its eager ops, its transfers, and `torch.compile` on its tensors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from attrs import frozen
from torch import Tensor
from torch._dynamo.convert_frame import CatchErrorsWrapper
from torch._guards import CompileContext
from torch.optim.optimizer import register_optimizer_step_post_hook

from togsim_device import has_live_tensors, names_npu, register_device
from togsim_frontend.capture.backend import Backend
from togsim_frontend.capture.calls import ATTENTION
from togsim_frontend.capture.device_graphs import uses_npu
from togsim_frontend.capture.eager import run_on_host
from togsim_frontend.capture.sized_by_values import SIZED_BY_VALUES
from togsim_frontend.capture.watch import current_watch
from togsim_frontend.external import EXTERNAL

_on_host = ContextVar("on_host", default=False)


@frozen
class _Worker:
    backend: Backend

    def start(self) -> None:
        # On the fast path, a whole transformer layer is one op that only the host has.
        torch.backends.mha.set_fastpath_enabled(False)
        register_optimizer_step_post_hook(torch.compiler.disable(self._end_step))  # type: ignore[no-untyped-call]
        _capture_in_a_scope(self.backend)

    def compute(self, op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if _is_no_work():
            return run_on_host(op, args, kwargs)
        if op in SIZED_BY_VALUES and (result := SIZED_BY_VALUES[op](*args, **kwargs)) is not NotImplemented:
            return result
        with self.backend.ambient():
            return current_watch().on_npu(op, args, kwargs)

    def transfer(self, destination: Tensor | None, source: Tensor) -> None:
        if not _is_no_work():
            with self.backend.ambient():
                current_watch().transfer(destination, source)

    def _end_step(self, *_: object) -> None:
        if has_live_tensors() and not _is_no_work():
            with self.backend.ambient():
                current_watch().flush()


def _is_no_work() -> bool:
    """PyTorch folds constants as it traces, and no program is running then."""
    return _on_host.get() or CompileContext.try_get() is not None


@contextmanager
def device_ops_on_host() -> Iterator[None]:
    """Within it the CPU's kernels compute the device's eager ops, as an oracle must."""
    token = _on_host.set(True)
    try:
        yield
    finally:
        _on_host.reset(token)


def install_device(backend: Backend, functions: Mapping[str, Any]) -> None:
    """Registers the device, with these `functions` in `torch.npu`."""
    if register_device(_Worker(backend), functions, (EXTERNAL.default, ATTENTION.default)):
        backend.before_device_call = lambda: current_watch().flush()
        _divert_from_inductor(backend)


def _divert_from_inductor(backend: Backend) -> None:
    """The default backend stays Inductor for every other device. Its modes and options mean nothing here.

    Where the device is PyTorch's accelerator, the host's graphs run as they are, and so need no C++ compiler.
    """
    inductor: Callable[..., Any] = torch._TorchCompileInductorWrapper.__call__

    def choose(self: Any, module: torch.fx.GraphModule, inputs: Sequence[Any], **options: Any) -> Any:
        if uses_npu(module, inputs):
            return backend(module, inputs)
        is_accelerator = names_npu(torch.accelerator.current_accelerator())
        return module.forward if is_accelerator else inductor(self, module, inputs, **options)

    torch._TorchCompileInductorWrapper.__call__ = choose  # type: ignore[assignment, method-assign]


def _capture_in_a_scope(backend: Backend) -> None:
    """While the device has tensors, Dynamo keeps shapes static and never gives up on a function, as in a Simulator."""
    convert: Callable[..., Any] = CatchErrorsWrapper.__call__

    def in_scope(*arguments: Any, **options: Any) -> Any:
        if not has_live_tensors():
            return convert(*arguments, **options)
        with backend.ambient():
            return convert(*arguments, **options)

    CatchErrorsWrapper.__call__ = in_scope  # type: ignore[method-assign]
