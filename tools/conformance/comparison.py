"""When two results are the same."""

from typing import Any

import torch
from torch.utils._pytree import tree_leaves

# Each float may be off by a share of itself. Where terms cancel that is too little, so it may also be off by a
# share of the largest float in its tensor, or by PyTorch's own default.
_TOLERANCES = {
    torch.float64: (1e-7, 1e-9, 1e-7),
    torch.float32: (1e-4, 2e-6, 1e-5),
    torch.float16: (4e-3, 2e-3, 1e-5),
    torch.bfloat16: (3e-2, 2e-2, 1e-5),
}


def _of_values(got: torch.Tensor, want: torch.Tensor) -> str:
    of_itself, of_largest, absolute = _TOLERANCES.get(want.dtype, (0, 0, 0))
    if of_largest and want.numel() and want.layout is torch.strided:
        absolute = max(absolute, of_largest * float(want.detach().nan_to_num(0, 0, 0).abs().max()))
    try:
        torch.testing.assert_close(got, want, rtol=of_itself, atol=absolute, equal_nan=True)
    except AssertionError as error:
        return " ".join(str(error).split())
    return ""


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
