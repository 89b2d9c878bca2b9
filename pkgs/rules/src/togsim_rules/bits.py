"""`view(dtype)` between types of different widths. Memory is little-endian."""

from typing import Any

import torch
from torch import Tensor

from togsim_rules.common import Rules, aten

_INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def _view(x: Tensor, dtype: torch.dtype) -> Any:
    old, new = x.dtype.itemsize, dtype.itemsize
    if old == new or dtype.is_complex or x.is_complex():
        return NotImplemented
    bits, narrow, wide = x.view(_INTEGERS[old]), min(old, new), max(old, new)
    shifts = torch.arange(wide // narrow, dtype=_INTEGERS[wide]) * (8 * narrow)
    if new < old:
        return (bits.unsqueeze(-1) >> shifts).to(_INTEGERS[new]).flatten(-2).view(dtype)
    parts = torch.unflatten(bits, -1, (x.shape[-1] // len(shifts), len(shifts))).to(shifts.dtype)
    return ((parts & (1 << 8 * narrow) - 1) << shifts).sum(-1, dtype=shifts.dtype).view(dtype)


RULES: Rules = {aten.view.dtype: _view}
