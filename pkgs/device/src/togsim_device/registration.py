"""Gives PyTorch the device. Until a program uses it, only its name and its module exist."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any
from unittest import mock

import torch
from torch import Tensor, UntypedStorage, _tensor_str
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from togsim_device.autocast import autocast_kernels
from togsim_device.composites import COMPOSITES, LOSS_SCALING
from togsim_device.kernels import Worker, compute, kernels
from togsim_device.memory import NAME, is_npu, names_npu, on_host
from togsim_device.runtime import RUNTIME

_UNNAMED = "privateuseone"
_accelerator = torch._C._accelerator_getAccelerator
# A library's kernels go when it does.
_libraries: list[torch.library.Library] = []


def register_device(worker: Worker, functions: Mapping[str, Any], whole_ops: tuple[Any, ...] = ()) -> bool:
    """`functions` join `torch.npu`, and the worker also gets `whole_ops`, which are not ATen's.

    PyTorch has room for one such device. If another package has taken it, this changes nothing and returns False.
    """
    if torch._C._get_privateuse1_backend_name() != _UNNAMED:
        return False
    module = ModuleType(f"torch.{NAME}", "togsim's simulated NPU.")
    start = _untraced(cache(partial(_start, worker, whole_ops)))
    vars(module).update(RUNTIME, **functions, _lazy_init=start, init=start)
    # Some defaults follow the accelerator, such as a block mask's device and DataParallel's. They must not change.
    before, parallel = _accelerator(), import_module("torch.nn.parallel.data_parallel")
    parallel_before = parallel._get_available_device_type()
    _setup_privateuseone_for_python_backend(NAME, module)
    torch._C._accelerator_getAccelerator = lambda: before
    vars(parallel)["_get_available_device_type"] = lambda: parallel_before
    _allocate_storages()
    return True


@contextmanager
def as_accelerator(synchronize: Callable[..., None]) -> Iterator[None]:
    """Within it `torch.accelerator` is this device. The host's memory needs no pinning for it."""
    with (
        mock.patch.object(torch._C, "_accelerator_getAccelerator", _accelerator),
        mock.patch.object(torch.accelerator, "synchronize", synchronize),
        mock.patch.object(torch.accelerator, "empty_cache", RUNTIME["empty_cache"]),
        mock.patch.object(Tensor, "pin_memory", lambda self, device=None: self),
    ):
        yield


def _untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel may run within a compiled function, and is no part of it."""
    untraced: Callable[..., Any] = torch.compiler.disable(function)  # type: ignore[no-untyped-call]
    return untraced


def _start(worker: Worker, whole_ops: tuple[Any, ...]) -> None:
    _libraries.extend(torch.library.Library(name, "IMPL") for name in ("aten", "_"))  # type: ignore[no-untyped-call]
    ops, fallbacks = _libraries
    call = _untraced(lambda kernel, /, *args, **kwargs: kernel(*args, **kwargs))
    below_autograd = {**dict(kernels(worker)), **COMPOSITES, **LOSS_SCALING}
    for key, table in {"": below_autograd, "Autograd": COMPOSITES, "Autocast": dict(autocast_kernels())}.items():
        for op, kernel in table.items():
            ops.impl(op, partial(call, kernel), f"{key}PrivateUse1")  # type: ignore[no-untyped-call]
    for op in whole_ops:
        _libraries.append(torch.library.Library(op.namespace, "IMPL"))  # type: ignore[no-untyped-call]
        _libraries[-1].impl(op, partial(call, compute, worker, op), "PrivateUse1")  # type: ignore[no-untyped-call]
    fallbacks.fallback(partial(call, compute, worker), "PrivateUse1")  # type: ignore[no-untyped-call]
    fallbacks.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")  # type: ignore[no-untyped-call]
    worker.start()
    _print_on_host(worker)
    _differentiate_in_the_calling_thread()


def _allocate_storages() -> None:
    """PyTorch has no allocator for the device, and `deepcopy` and `torch.load` ask for bare storages."""

    def new(cls: type[UntypedStorage], *args: Any, **kwargs: Any) -> Any:
        if not names_npu(kwargs.get("device")):
            return torch._C.StorageBase.__new__(cls, *args, **kwargs)
        with _disable_current_modes():
            return torch.empty(args or 0, dtype=torch.uint8, device=kwargs["device"]).untyped_storage()

    UntypedStorage.__new__ = staticmethod(new)  # type: ignore[assignment, method-assign]


def _print_on_host(worker: Worker) -> None:
    """Formatting takes minima and maxima, which are no work of the program's."""
    formatted: Callable[[Tensor, int], str] = _tensor_str._tensor_str

    def from_host(tensor: Tensor, indent: int) -> str:
        if is_npu(tensor):
            worker.transfer(None, tensor)
        return formatted(on_host(tensor), indent)

    _tensor_str._tensor_str = from_host


def _differentiate_in_the_calling_thread() -> None:
    """Autograd would give the device a thread of its own, which has no Simulator open."""
    run: Callable[..., Any] = torch.autograd._engine_run_backward  # type: ignore[attr-defined]

    def in_this_thread(*args: Any, **kwargs: Any) -> Any:
        with torch.autograd.set_multithreading_enabled(False):
            return run(*args, **kwargs)

    torch.autograd._engine_run_backward = _untraced(in_this_thread)  # type: ignore[attr-defined]
