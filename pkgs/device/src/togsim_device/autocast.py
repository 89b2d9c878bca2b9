"""Autocast on the device casts the ops that it casts on the CPU, and to the same types."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map

from togsim_device.kernels import aten_ops, has_kernel
from togsim_device.memory import NAME, is_npu

_KEY = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)  # type: ignore[attr-defined]
# The other ops that the CPU casts run in fp32.
_NARROWED = {
    *("mm", "bmm", "addmm", "addbmm", "baddbmm", "_addmm_activation", "matmul", "linear", "linalg_vecdot", "prelu"),
    *("conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d", "conv_tbc"),
    *("_convolution", "scaled_dot_product_attention", "_native_multi_head_attention", "mkldnn_rnn_layer"),
}
_PROMOTED = {"cat", "stack", "index_copy"}


def autocast_kernels() -> Iterator[tuple[OpOverload, Callable[..., Any]]]:
    return ((op, partial(_cast_and_run, op)) for op in aten_ops() if has_kernel(op, "AutocastCPU"))


def _is_eligible(value: Any) -> bool:
    return is_npu(value) and value.is_floating_point() and value.dtype is not torch.float64


def _cast_and_run(op: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    name, narrow = op.overloadpacket.__name__, torch.get_autocast_dtype(NAME)
    all_narrow = all(x.dtype is narrow for x in tree_leaves((args, kwargs)) if _is_eligible(x))
    dtype = narrow if name in _NARROWED or (name in _PROMOTED and all_narrow) else torch.float32

    def cast(value: Tensor) -> Tensor:
        return value.to(dtype) if _is_eligible(value) else value

    with torch._C._ExcludeDispatchKeyGuard(_KEY):
        return op(*tree_map(cast, args), **tree_map(cast, kwargs))


@contextmanager
def autocast_as_cpu() -> Iterator[None]:
    """Within it, the CPU's autocast is as the device's was, and the device's is off."""
    with (
        torch.autocast("cpu", torch.get_autocast_dtype(NAME), torch.is_autocast_enabled(NAME)),
        torch.autocast(NAME, enabled=False),
    ):
        yield
