"""When two results are the same."""

from typing import Any

import torch
from torch.utils._pytree import tree_leaves

import togsim_debugging
from togsim_debugging import Tolerance

# Where terms cancel, a share of the element itself is too little. The last number is PyTorch's own default.
_TOLERANCES = {
    torch.float64: Tolerance(1e-7, 1e-9, 1e-7),
    torch.float32: Tolerance(1e-4, 2e-6, 1e-5),
    torch.float16: Tolerance(4e-3, 2e-3, 1e-5),
    torch.bfloat16: Tolerance(3e-2, 2e-2, 1e-5),
    torch.complex128: Tolerance(1e-7, 1e-9, 1e-7),
    torch.complex64: Tolerance(1e-4, 2e-6, 1e-5),
}


def _of_values(got: torch.Tensor, want: torch.Tensor) -> str:
    found = togsim_debugging.difference(got.to_dense(), want.to_dense(), _TOLERANCES.get(want.dtype, Tolerance()))
    return str(found) if found else ""


def difference(got: Any, want: Any, defined: bool = True, random: bool = False) -> str:
    """How two nests of results differ, if they do. Random values need only be numbers: unwritten memory is NaN."""
    got, want = tree_leaves(got), tree_leaves(want)
    if len(got) != len(want):
        return f"{len(got)} results instead of {len(want)}"
    for mine, theirs in zip(got, want, strict=True):
        if not (isinstance(mine, torch.Tensor) and isinstance(theirs, torch.Tensor)):
            if not callable(theirs) and repr(mine) != repr(theirs):
                return f"{mine!r} instead of {theirs!r}"
        elif (mine.shape, mine.dtype) != (theirs.shape, theirs.dtype):
            return f"{list(mine.shape)} {mine.dtype} instead of {list(theirs.shape)} {theirs.dtype}"
        elif defined and random and mine.isnan().any() and not theirs.isnan().any():
            return "NaN among the random values"
        elif defined and not random and (found := _of_values(mine, theirs)):
            return found
    return ""
