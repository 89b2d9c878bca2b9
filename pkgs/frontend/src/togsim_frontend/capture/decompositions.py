"""Which ops are taken apart before Inductor lowers a graph."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch._decomp import get_decompositions
from torch._inductor.decomposition import select_decomp_table

from togsim_frontend.capture.complex_numbers import KEPT_IF_COMPLEX, is_complex
from togsim_rules import (
    attention,
    bits,
    convolution,
    embedding_bag,
    gradients,
    grouped,
    indexing,
    lists,
    order,
    pooling,
    products,
    quantised,
    random,
    resampling,
    sampling,
    searching,
    special,
)
from togsim_rules.common import aten

# Inductor turns some small products into multiplies and sums, which would miss the arrays.
_KEPT = (aten.mm, aten.bmm, aten.addmm, aten._int_mm)
# A backward pass recomputes only the simple ops, so for training this is taken apart.
_KEPT_FOR_INFERENCE = (aten._native_batch_norm_legit_no_training.default,)
# PyTorch has rules for these, though Inductor calls a library.
_ADDED = (
    aten.baddbmm,
    aten._addmm_activation,
    aten._fused_rms_norm,
    aten._thnn_fused_lstm_cell,
    aten.soft_margin_loss_backward,
)
_OWN = (
    attention,
    bits,
    convolution,
    embedding_bag,
    gradients,
    grouped,
    indexing,
    lists,
    order,
    pooling,
    products,
    quantised,
    random,
    resampling,
    sampling,
    searching,
    special,
)


@cache
def _pytorch_ops() -> dict[Any, Callable[..., Any]]:
    table = {op: rule for op, rule in select_decomp_table().items() if getattr(op, "overloadpacket", op) not in _KEPT}
    table |= get_decompositions(_ADDED) | {op: rule for module in _OWN for op, rule in module.RULES.items()}
    return {op: _unless_complex(op, rule) for op, rule in table.items()}


def _unless_complex(op: Any, rule: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(*arguments: Any, **options: Any) -> Any:
        return (
            NotImplemented if op.overloadpacket is aten.polar or is_complex(arguments) else rule(*arguments, **options)
        )

    return guarded if getattr(op, "overloadpacket", None) in KEPT_IF_COMPLEX else rule


def decomposition_table(trains: bool = True) -> dict[Any, Callable[..., Any]]:
    """Under Dynamo, transformers calls an op of its own for a grouped product. It exists once a model imports it."""
    fallback = getattr(torch.ops.transformers, "grouped_mm_fallback", None)
    table = _pytorch_ops() | ({fallback.default: grouped.grouped_mm} if fallback else {})
    return table if trains else {op: rule for op, rule in table.items() if op not in _KEPT_FOR_INFERENCE}
