"""The device's memory. Each of its storages is a second name for a storage of the host's, which holds the bytes."""

import weakref
from typing import Any, cast

import torch
from torch import Tensor, UntypedStorage
from torch.utils._mode_utils import no_dispatch

NAME = "npu"
NPU = f"{NAME}:0"
# These kernels only describe memory, so the CPU's serve any device.
CPU_KERNEL = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)

_BEHIND: weakref.WeakKeyDictionary[UntypedStorage, UntypedStorage] = weakref.WeakKeyDictionary()
_IN_FRONT: weakref.WeakKeyDictionary[UntypedStorage, weakref.ref[UntypedStorage]] = weakref.WeakKeyDictionary()


def is_npu(value: object) -> bool:
    return isinstance(value, Tensor) and value.device.type == NAME


def names_npu(value: object) -> bool:
    """Whether it is the device, or its name."""
    return isinstance(value, str | torch.device) and str(value).partition(":")[0] == NAME


def has_live_tensors() -> bool:
    return bool(_BEHIND)


def require_index(device: Any) -> None:
    if index := device if isinstance(device, int) else torch.device(device).index:
        raise RuntimeError(
            f"invalid device ordinal {index}: the only NPU is {NPU}, and its cores are set by the target"
        )


def storage_for(host: UntypedStorage) -> UntypedStorage:
    known = _IN_FRONT.get(host)
    storage: Any = known() if known else None
    if storage is None:
        storage = torch._C._construct_storage_from_data_pointer(host.data_ptr(), torch.device(NPU), host.nbytes())
        _BEHIND[storage], _IN_FRONT[host] = host, weakref.ref(storage)
    return cast(UntypedStorage, storage)


def point_at(tensor: Tensor, storage: UntypedStorage, offset: int, sizes: Any, strides: Any) -> Tensor:
    """Makes a tensor a view of a storage, without telling autograd."""
    torch.ops.aten.set_.source_Storage_storage_offset.redispatch(CPU_KERNEL, tensor, storage, offset, sizes, strides)
    return tensor


def _like(tensor: Tensor, blank: Tensor, storage: UntypedStorage) -> Tensor:
    point_at(blank, storage, int(tensor.storage_offset()), tensor.shape, tensor.stride())
    torch._C._set_conj(blank, tensor.is_conj())
    torch._C._set_neg(blank, tensor.is_neg())
    return blank


def on_host(value: Any) -> Any:
    """Of a tensor of the device, a CPU tensor over the same memory. Any other value stays as it is."""
    if not is_npu(value):
        return value
    with no_dispatch():
        return _like(value, torch.empty(0, dtype=value.dtype, device="cpu"), _behind(value.untyped_storage()))


def _behind(storage: UntypedStorage) -> UntypedStorage:
    if storage in _BEHIND:
        return _BEHIND[storage]
    # Pickling wraps a storage's address in a storage of its own.
    same = (host for host in list(_BEHIND.values()) if host.data_ptr() == storage.data_ptr())
    return next(same) if storage.nbytes() else UntypedStorage()  # type: ignore[no-untyped-call]


def on_npu(value: Any) -> Any:
    """Of a CPU tensor, a tensor of the device over the same memory. Any other value stays as it is."""
    if not isinstance(value, Tensor) or not value.is_cpu:
        return value
    blank = torch._C._acc.create_empty_tensor((0,), value.dtype)
    return _like(value, blank, storage_for(value.untyped_storage()))
