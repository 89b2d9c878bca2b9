"""Finds the quantised operands of matmuls, however they were written, and gives them to the arrays as they are."""

from togsim_quantisation.activations import with_stored_codes
from togsim_quantisation.attention import narrowed_attention
from togsim_quantisation.choices import Rewrite, rewrites_of
from togsim_quantisation.producers import Producers
from togsim_quantisation.sparse import expanded, sparse_matmul

__all__ = [
    "Producers",
    "Rewrite",
    "expanded",
    "narrowed_attention",
    "rewrites_of",
    "sparse_matmul",
    "with_stored_codes",
]
