"""Between PyTorch's element types and togsim's."""

import torch

from togsim_frontend.origins import refusal
from togsim_graph_ir import Origin
from togsim_target import DType

DTYPES = {getattr(torch, dtype.value): dtype for dtype in DType if hasattr(torch, dtype.value)}


def dtype_of(dtype: torch.dtype, origin: Origin) -> DType:
    if dtype not in DTYPES:
        raise refusal(origin, f"it has no {dtype}. It has {', '.join(each.value for each in DTYPES.values())}")
    return DTYPES[dtype]


def torch_dtype(dtype: DType) -> torch.dtype:
    result: torch.dtype = getattr(torch, dtype.value)
    return result
