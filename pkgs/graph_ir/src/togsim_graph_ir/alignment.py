"""Lines a consumer's dimensions up with those of the group that produces its input."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

from togsim_graph_ir.algebra import linear
from togsim_graph_ir.expr import Dim, Index

type Strides = Sequence[tuple[Dim, int]]
type Substitution = Mapping[Dim, Index]


def row_major(dims: Sequence[Dim]) -> Strides:
    return [(dim, math.prod(inner.extent for inner in dims[position + 1 :])) for position, dim in enumerate(dims)]


def _pieces(strides: Strides, cuts: Sequence[int]) -> dict[tuple[int, int], tuple[Dim, int]] | None:
    """Cuts each dimension. Keys are the range of strides that a piece covers; values its dimension and weight there."""
    pieces = {}
    for dim, stride in strides:
        for start, stop in pairwise(cut for cut in cuts if stride <= cut <= stride * dim.extent):
            if stop % start or (start, stop) in pieces:
                return None
            pieces[start, stop] = dim, start // stride
    return pieces


def align(ours: Strides, theirs: Strides) -> tuple[Substitution, Substitution] | None:
    """Substitutions for our dimensions and for theirs that make the two sums one, or None if there are none.

    A dimension of ours that needs no cut stays as it is.
    """
    if any(stride < 1 for _, stride in (*ours, *theirs)):
        return None
    cuts = sorted({stride * scale for dim, stride in (*ours, *theirs) for scale in (1, dim.extent)})
    our_pieces, their_pieces = _pieces(ours, cuts), _pieces(theirs, cuts)
    if our_pieces is None or their_pieces is None or our_pieces.keys() != their_pieces.keys():
        return None
    common = {
        (start, stop): dim if dim.extent == stop // start else Dim.fresh(stop // start)
        for (start, stop), (dim, _) in our_pieces.items()
    }

    def substitution(pieces: Mapping[tuple[int, int], tuple[Dim, int]]) -> dict[Dim, Index]:
        owners = dict.fromkeys(dim for dim, _ in pieces.values())
        return {
            owner: linear((common[span], weight) for span, (dim, weight) in pieces.items() if dim == owner)
            for owner in owners
        }

    cut = {dim: index for dim, index in substitution(our_pieces).items() if index.dims != {dim}}
    return cut, substitution(their_pieces)
