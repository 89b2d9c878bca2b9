"""The device's kernels: it allocates, relabels and copies memory itself, and hands every other op to a worker."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Protocol

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves

from togsim_device.memory import CPU_KERNEL, NPU, is_npu, names_npu, on_host, on_npu, point_at, require_index

aten = torch.ops.aten

# PyTorch's own kernels for these make views, or call the allocators here.
_COMPOSED = {
    *(aten.empty_like, aten.empty_permuted, aten.new_empty, aten.new_empty_strided, aten._unsafe_view),
    *(aten.unsafe_split, aten.unsafe_split_with_sizes, aten._resize_output_, aten.is_same_size),
    *(aten._has_same_storage_numel, aten.is_pinned, aten.is_coalesced, aten.sparse_dim, aten.dense_dim),
}
# As on a GPU, these take their indices from the host too.
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class Worker(Protocol):
    def start(self) -> None:
        """A program is about to use the device for the first time."""

    def compute(self, op: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Runs an op on tensors of the device. Its only CPU tensors are scalars."""

    def transfer(self, destination: Tensor | None, source: Tensor) -> None:
        """The host is about to copy a tensor to or from the device; or, with no destination, to read it."""


def has_kernel(op: OpOverload, key: str) -> bool:
    return torch._C._dispatch_has_kernel_for_dispatch_key(op._name, key)


def aten_ops() -> Iterator[OpOverload]:
    for name in torch._C._dispatch_get_all_op_names():
        if name.startswith("aten::"):
            packet, _, overload = name.removeprefix("aten::").partition(".")
            yield getattr(getattr(aten, packet), overload or "default")


def kernels(worker: Worker) -> Iterator[tuple[OpOverload, Callable[..., Any]]]:
    """An op reaches the worker whole, so that what it decomposes into can fuse."""
    own: dict[Any, Callable[..., Any]] = {
        aten.empty.memory_format: partial(_allocate, aten.empty.memory_format),
        aten.empty_strided.default: partial(_allocate, aten.empty_strided.default),
        aten.set_.default: lambda x: aten.set_.source_Tensor(x, x.new_empty(0)),
        aten.resize_.default: _resize,
        aten.is_set_to.default: partial(aten.is_set_to.default.redispatch, CPU_KERNEL),
        aten.record_stream.default: lambda *_: None,
        aten.copy_.default: partial(_copy, worker),
        aten._local_scalar_dense.default: partial(_item, worker),
        aten.equal.default: lambda x, y: x.shape == y.shape and bool((x == y).all()),
        aten.allclose.default: lambda *args, **kwargs: bool(torch.isclose(*args, **kwargs).all()),
    }
    yield from own.items()
    # With this, `Module.to` keeps each parameter's identity, and so its ties and its optimiser.
    yield aten._has_compatible_shallow_copy_type.default, _may_swap_data
    for op in aten_ops():
        if op in own or has_kernel(op, "CompositeImplicitAutograd") or op.overloadpacket in _COMPOSED:
            continue
        if op.is_view or torch.Tag.inplace_view in op.tags:
            if has_kernel(op, "CPU"):
                yield op, partial(op.redispatch, CPU_KERNEL)
        elif not op.__name__.startswith("_foreach"):
            yield op, partial(compute, worker, op)


def compute(worker: Worker, op: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    if (device := kwargs.get("device")) is not None:
        if not names_npu(device) or (args and isinstance(args[0], Tensor) and not is_npu(args[0])):
            # PyTorch's own kernel allocates on the other device, and then copies or fills.
            blocking = {"non_blocking": False} if "non_blocking" in kwargs else {}
            return op._op_dk(DispatchKey.CompositeExplicitAutograd, *args, **kwargs | blocking)
        require_index(device)
    if op.overloadpacket in _INDEXING and is_npu(args[0]):
        args = (args[0], [x if x is None or is_npu(x) else x.to(NPU) for x in args[1]], *args[2:])
    written = [args[0]] if op._schema.is_mutable and op._schema.arguments[0].is_write else []
    for x in tree_leaves((args, kwargs)):
        if isinstance(x, Tensor) and not is_npu(x) and (x.dim() or not x.is_cpu or any(x is y for y in written)):
            raise RuntimeError(
                f"Expected all tensors to be on the same device, but found at least two devices, {NPU} and {x.device}!"
            )
    return worker.compute(op, args, kwargs)


def _may_swap_data(old: Tensor, new: Tensor) -> bool:
    return all(x.layout is torch.strided and not x.is_quantized and (x.is_cpu or is_npu(x)) for x in (old, new))


def _allocate(op: OpOverload, *args: Any, device: torch.device, **kwargs: Any) -> Tensor:
    require_index(device)
    tensor: Tensor = on_npu(op(*args, **kwargs | {"device": "cpu", "pin_memory": False}))
    return tensor


def _resize(tensor: Tensor, sizes: Sequence[int], *, memory_format: torch.memory_format | None = None) -> Tensor:
    if tuple(sizes) == tensor.shape and memory_format is None:
        return tensor
    like = torch.empty(sizes, dtype=tensor.dtype, device="meta", memory_format=memory_format)
    storage, offset = tensor.untyped_storage(), int(tensor.storage_offset())
    if like.numel() and (offset + like.numel()) * tensor.itemsize > storage.nbytes():
        larger = torch.empty((offset + like.numel()) * tensor.itemsize, dtype=torch.uint8, device=NPU)
        if storage.nbytes():
            larger[: storage.nbytes()] = larger.new_empty(0).set_(storage)
        storage = larger.untyped_storage()
    return point_at(tensor, storage, offset, like.shape, like.stride())


def _copy(worker: Worker, destination: Tensor, source: Any, non_blocking: bool = False) -> Tensor:
    if not isinstance(source, Tensor):
        return destination.fill_(source)
    if is_npu(destination) and is_npu(source):
        worker.compute(aten.copy_.default, (destination, source), {})
    elif not destination.is_meta:
        worker.transfer(destination, source)
        on_host(destination).copy_(on_host(source))
    return destination


def _item(worker: Worker, tensor: Tensor) -> Any:
    worker.transfer(None, tensor)
    return on_host(tensor).item()
