"""Which ops are taken apart before Inductor lowers a graph."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch._decomp import get_decompositions
from torch._inductor.decomposition import select_decomp_table

aten = torch.ops.aten

# Inductor turns some small products into multiplies and sums, which would miss the arrays.
_KEPT = (aten.mm, aten.bmm, aten.addmm, aten.baddbmm, aten._int_mm, aten.convolution_backward, aten.index_add)
_ADDED = (aten.index_add, aten._scaled_dot_product_flash_attention_for_cpu, aten.baddbmm)


def _matrix_vector(matrix: torch.Tensor, vector: torch.Tensor) -> torch.Tensor:
    return torch.mm(matrix, vector.unsqueeze(1)).squeeze(1)


@cache
def decomposition_table() -> dict[Any, Callable[..., Any]]:
    table = {op: rule for op, rule in select_decomp_table().items() if getattr(op, "overloadpacket", op) not in _KEPT}
    return table | get_decompositions(_ADDED) | {aten.mv.default: _matrix_vector}
