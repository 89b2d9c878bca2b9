"""PyTorch's `npu` device: its tensors, and the dispatch of their ops. A `Worker` does the computing."""

from togsim_device.autocast import autocast_as_cpu
from togsim_device.composites import any_fused_attention
from togsim_device.kernels import Worker
from togsim_device.memory import NAME, NPU, has_live_tensors, is_npu, names_npu, on_host, on_npu
from togsim_device.registration import as_accelerator, register_device

__all__ = [
    "NAME",
    "NPU",
    "Worker",
    "any_fused_attention",
    "as_accelerator",
    "autocast_as_cpu",
    "has_live_tensors",
    "is_npu",
    "names_npu",
    "on_host",
    "on_npu",
    "register_device",
]
