"""PyTorch's process-wide state, which several threads may need changed at the same time."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any
from unittest import mock

import torch
from torch._dynamo.convert_frame import compile_lock
from torch.utils import _foreach_utils

# Tracing and lowering change PyTorch's globals, so one thread at a time does either. This is Dynamo's own lock.
TRACING_LOCK = compile_lock

# Is told of each tensor whose memory this thread hands to Python without an op that a dispatch mode could see.
on_host_read: ContextVar[Callable[[torch.Tensor], None] | None] = ContextVar("on_host_read", default=None)


def _announced(name: str) -> Any:
    method = getattr(torch.Tensor, name)

    def read(tensor: torch.Tensor, *arguments: Any, **options: Any) -> Any:
        if listener := on_host_read.get():
            listener(tensor)
        return method(tensor, *arguments, **options)

    return mock.patch.object(torch.Tensor, name, torch.compiler.disable(read))  # type: ignore[no-untyped-call]


class _SharedPatches:
    """The first thread to enter makes the changes, and the last to leave undoes them."""

    def __init__(self) -> None:
        self._lock, self._users, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._undo.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
                # On the fast path, a whole transformer layer is one op that only the host has.
                torch.backends.mha.set_fastpath_enabled(False)
                # Clipping would take meta tensors one by one, and real ones as a list.
                devices = [*_foreach_utils._get_foreach_kernels_supported_devices(), "meta"]
                self._undo.enter_context(
                    mock.patch.object(_foreach_utils, "_get_foreach_kernels_supported_devices", lambda: devices)
                )
                for name in ("tolist", "numpy"):
                    self._undo.enter_context(_announced(name))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()


patched_globals = _SharedPatches()
