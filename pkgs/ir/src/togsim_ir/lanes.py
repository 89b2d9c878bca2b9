"""The idioms that look beyond one element: reductions within a vector, and the index check.

RVV has no segmented reduce. Both reductions here are butterflies that leave the result in every position, so whatever
uses it needs no broadcast.
"""

from collections.abc import Callable, Sequence

from attrs import frozen

from togsim_ir.operations import emit, emit_value
from togsim_ir.scalars import Scalar, ScalarLike
from togsim_ir.vectors import Vec
from togsim_target import Core, DType

ROTATE = "togsim.rotate"
SHUFFLE = "togsim.shuffle"
CHECK = "togsim.check"

type Combine = Callable[[Vec, Vec], Vec]


def rows_of(width: int, target: Core) -> int:
    """The rows in a vector of this scalable width."""
    return width * target.vpu_vector_length_bits // 64


@frozen
class VectorShape:
    """A vector of scalable `width`, seen as rows of lanes."""

    width: int
    rows: int
    lanes: int

    @staticmethod
    def of(width: int, target: Core) -> "VectorShape":
        return VectorShape(width, rows_of(width, target), target.lanes)

    def lane_numbers(self, dtype: DType) -> Vec:
        return Vec.iota(dtype, self.width) & (self.lanes - 1)

    def row_numbers(self, dtype: DType) -> Vec:
        return Vec.iota(dtype, self.width) >> (self.lanes.bit_length() - 1)

    def fold_rows(self, vectors: Sequence[Vec], combine: Combine) -> list[Vec]:
        """In each, every row becomes the combination of all rows. Rotating by rows keeps an element in its lane.

        The vectors take each step together, so that one's latency hides behind the others'.
        """
        if vectors[0].dtype is DType.BOOL:
            return _as(DType.BOOL, self.fold_rows(_as(DType.U8, vectors), _on_bytes(combine)))
        for level in range(self.rows.bit_length() - 1):
            amounts = {"by": self.lanes << level, "length": self.lanes * self.rows}
            rotated = [Vec(emit_value(ROTATE, [x.value], x.value.type, amounts), x.dtype) for x in vectors]
            vectors = list(map(combine, vectors, rotated))
        return list(vectors)

    def reduce_lanes(self, vectors: Sequence[Vec], combine: Combine) -> list[Vec]:
        """In each, every element becomes the combination of its row."""
        if vectors[0].dtype is DType.BOOL:
            return _as(DType.BOOL, self.reduce_lanes(_as(DType.U8, vectors), _on_bytes(combine)))
        positions = Vec.iota(DType.U16, self.width)
        for level in range(self.lanes.bit_length() - 1):
            partners = positions ^ (1 << level)
            vectors = list(map(combine, vectors, [shuffle(vector, partners) for vector in vectors]))
        return list(vectors)


def _as(dtype: DType, vectors: Sequence[Vec]) -> list[Vec]:
    return [vector.cast(dtype) for vector in vectors]


def shuffle(vector: Vec, sources: Vec) -> Vec:
    """Element i of the result is the vector's element `sources[i]`, a uint16."""
    return Vec(emit_value(SHUFFLE, [vector.value, sources.value], vector.value.type), vector.dtype)


def _on_bytes(combine: Combine) -> Combine:
    """Masks cannot be moved between positions, so bools travel as bytes."""
    return lambda x, y: combine(x.cast(DType.BOOL), y.cast(DType.BOOL)).cast(DType.U8)


def trap_if(failed: Vec, indices: Vec, bound: ScalarLike, site: int) -> None:
    """Stops the kernel if any element of `failed` is set, reporting the first such index."""
    operands, limit = [failed.value, indices.cast(DType.I64).value], Scalar.of(bound)
    if limit.known is None:
        emit(CHECK, [*operands, limit.value], attributes={"site": site})
    else:
        emit(CHECK, operands, attributes={"bound": limit.known, "site": site})
