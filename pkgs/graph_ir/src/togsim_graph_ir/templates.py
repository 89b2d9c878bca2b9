"""Work that no elementwise expression describes well: matmuls, sliding windows, scans and sorting."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import ClassVar, Self

from attrs import evolve, frozen

from togsim_graph_ir.expr import Dim, Expr
from togsim_ir.matmul_format import MatmulFormat
from togsim_target import DType, Number

ARRAY_TYPES = (DType.F32, DType.BF16, DType.F16, DType.I8, DType.U8, DType.E4M3, DType.E5M2)
# No array multiplies these, but they may turn out to hold widened bytes.
WIDE_INTEGERS = (DType.I16, DType.I32, DType.I64)


@frozen
class Operand:
    """A place in a buffer, `offset` elements from its start."""

    buffer: str
    offset: int = 0

    def relocated(self, moves: Mapping[str, Operand]) -> Operand:
        """The same element, once element 0 of each buffer that `moves` names is at another place."""
        start = moves.get(self.buffer)
        return self if start is None else Operand(start.buffer, start.offset + self.offset)


@frozen
class ContractionDim:
    """A dimension, and how many elements one step of it moves in the inputs and in the weights."""

    dim: Dim
    input_stride: int
    weight_stride: int


@frozen
class Window:
    """Filter position t of output o reads the input at `o * stride + t * dilation - padding`, if that exists."""

    dim: Dim
    input_stride: int
    input_extent: int
    filter_size: int = 1
    weight_stride: int = 0
    stride: int = 1
    dilation: int = 1
    padding: int = 0

    @property
    def is_plain(self) -> bool:
        return (self.filter_size, self.stride, self.padding, self.input_extent) == (1, 1, 0, self.dim.extent)


@frozen
class Routing:
    """Data chooses the weights of each position of a contraction's first batch, from among so many `groups`.

    The int32 `table` has how many positions are in use, and then the group of each. The results of the others are
    undefined, and cost nothing. A position has so many `copies` of each of its rows.
    """

    table: Operand
    groups: int
    copies: int = 1


@frozen
class SideOperand:
    """A GEMM operand's indices or scales. `stride` is for a step of M or N, and `k_stride` for a byte along K."""

    operand: Operand
    stride: int
    k_stride: int


@frozen
class Contraction:
    """out[batches, windows, n] = the sum, over k and every filter position, of inputs x weights.

    A GEMM has one plain window, for M. A BMM adds a batch. A convolution has a window for its images and one for each
    spatial axis, and a batch for its groups. An operand that is None is computed in the kernel, as the feed of that
    name.

    `dtype` is that of the inputs, and unless there is a `weight_dtype`, of the weights. Those may have one row for
    each two positions of K, as the `format` says; K's weight stride is then from row to row. A `side` is as in the
    format, and `sides` has the weights' indices or scales, and then any of the inputs.
    """

    inputs: Operand | None
    weights: Operand | None
    dtype: DType
    batches: tuple[ContractionDim, ...]
    windows: tuple[Window, ...]
    n: ContractionDim
    k: ContractionDim
    # The share of the work that is not padding.
    useful: Fraction = Fraction(1)
    routing: Routing | None = None
    weight_dtype: DType | None = None
    side: str | None = None
    sides: tuple[SideOperand, ...] = ()

    @cached_property
    def format(self) -> MatmulFormat:
        return MatmulFormat(self.dtype, self.weight_dtype or self.dtype, self.side)

    @property
    def is_matrix(self) -> bool:
        """Whether no filter slides over its inputs."""
        return all(window.is_plain for window in self.windows)

    @property
    def output_dims(self) -> tuple[Dim, ...]:
        return (*(batch.dim for batch in self.batches), *(window.dim for window in self.windows), self.n.dim)

    @property
    def dims(self) -> tuple[Dim, ...]:
        return (*self.output_dims, self.k.dim)

    @property
    def operands(self) -> tuple[Operand, ...]:
        table = self.routing.table if self.routing else None
        every = self.inputs, self.weights, table, *(each.operand for each in self.sides)
        return tuple(filter(None, every))

    @property
    def weight_axes(self) -> list[tuple[int, int]]:
        """The sizes and strides of the weights' batches, N and K."""
        first, *others, (k, stride) = ((dim.extent, stride) for dim, stride in self.strides_of("weights"))
        rows = k // self.format.weight_step, stride
        return [(self.routing.groups, first[1]) if self.routing else first, *others, rows]

    @property
    def side_axes(self) -> list[tuple[Operand, list[tuple[int, int]]]]:
        """Each side operand, with its sizes and strides."""
        depth, pairs = self.k.dim.extent // self.format.side_step, zip(self.sides, self.side_dims, strict=False)
        return [(side.operand, [(dim.extent, side.stride), (depth, side.k_stride)]) for side, dim in pairs]

    @property
    def side_dims(self) -> tuple[Dim, Dim]:
        """What each side operand has besides K."""
        return self.n.dim, self.windows[-1].dim

    def strides_of(self, role: str) -> list[tuple[Dim, int]]:
        """The dimensions of "inputs" or "weights", apart from filter positions."""
        if role == "inputs":
            parts: list[ContractionDim | Window] = [*self.batches, *self.windows, self.k]
            return [(part.dim, part.input_stride) for part in parts]
        return [(part.dim, part.weight_stride) for part in (*self.batches, self.n, self.k)]

    @property
    def accumulator_dtype(self) -> DType:
        return self.format.accumulator

    @property
    def filter_size(self) -> int:
        return math.prod(window.filter_size for window in self.windows)

    @property
    def macs(self) -> int:
        share = self.useful * Fraction(self.format.macs_per_position)
        return int(math.prod(dim.extent for dim in self.dims) * self.filter_size * share)

    def transposed(self) -> Contraction:
        """The same plain matmul with its operands exchanged, so that M is N. Any other windows become batches."""

        def exchanged(part: ContractionDim) -> ContractionDim:
            return ContractionDim(part.dim, part.weight_stride, part.input_stride)

        (*others, rows), n = self.windows, self.n
        return Contraction(
            self.weights,
            self.inputs,
            self.format.weights,
            (*map(exchanged, self.batches), *(ContractionDim(each.dim, 0, each.input_stride) for each in others)),
            (Window(n.dim, n.weight_stride, n.dim.extent),),
            ContractionDim(rows.dim, 0, rows.input_stride),
            exchanged(self.k),
            self.useful,
            weight_dtype=self.weight_dtype and self.dtype,
        )

    def relocated(self, dims: Mapping[Dim, Dim], moves: Mapping[str, Operand]) -> Contraction:
        def moved[T: (ContractionDim, Window)](part: T) -> T:
            return evolve(part, dim=dims[part.dim])

        return Contraction(
            self.inputs and self.inputs.relocated(moves),
            self.weights and self.weights.relocated(moves),
            self.dtype,
            tuple(moved(batch) for batch in self.batches),
            tuple(moved(window) for window in self.windows),
            moved(self.n),
            moved(self.k),
            self.useful,
            self.routing and evolve(self.routing, table=self.routing.table.relocated(moves)),
            self.weight_dtype,
            self.side,
            tuple(evolve(each, operand=each.operand.relocated(moves)) for each in self.sides),
        )


@frozen
class Stencil:
    """Gives, for each filter position in row-major order, the input that it reads; `fill` stands for the padding.

    Pooling and depthwise convolution are expressions over these, so each input crosses from DRAM only once.
    """

    inputs: Operand
    dtype: DType
    fill: Number
    channel: Window
    windows: tuple[Window, ...]

    @property
    def output_dims(self) -> tuple[Dim, ...]:
        return (*(window.dim for window in self.windows), self.channel.dim)

    @property
    def dims(self) -> tuple[Dim, ...]:
        return self.output_dims

    @property
    def operands(self) -> tuple[Operand, ...]:
        return (self.inputs,)

    @property
    def macs(self) -> int:
        return 0

    def relocated(self, dims: Mapping[Dim, Dim], moves: Mapping[str, Operand]) -> Stencil:
        return evolve(
            self,
            inputs=self.inputs.relocated(moves),
            channel=evolve(self.channel, dim=dims[self.channel.dim]),
            windows=tuple(evolve(window, dim=dims[window.dim]) for window in self.windows),
        )


def _triangle(side: int) -> int:
    return max(0, side) * (side + 1) // 2


@frozen
class Attention:
    """A softmax between two matmuls. The second one's missing operand is the probabilities.

    The feed `scores` is an expression of the first matmul, which is given under the number SCORES. The results are the
    second matmul, each query's total, and each query's largest score, of which the first two are not yet normalised.
    That feed hides at least the keys that are more than `behind` positions before their query, or `ahead` after it.
    The feeds `keys` and `values` are loads that gather those, and take the places of their operands.
    """

    SCORES: ClassVar[int] = 3

    scoring: Contraction
    weighing: Contraction
    queries: Dim
    behind: int | None = None
    ahead: int | None = None

    @property
    def role(self) -> str:
        """Of the keys in the first matmul, and of the values in the second."""
        return "weights" if self.keys == self.scoring.n.dim else "inputs"

    @property
    def probabilities_dtype(self) -> DType:
        return self.weighing.format.weights if self.role == "inputs" else self.weighing.dtype

    @property
    def keys(self) -> Dim:
        return self.weighing.k.dim

    @property
    def rows(self) -> tuple[Dim, ...]:
        """The dimensions of one softmax's result."""
        return tuple(dim for dim in self.scoring.output_dims if dim != self.keys)

    @property
    def features(self) -> Dim:
        """Those of the values."""
        return next(dim for dim in self.weighing.output_dims if dim not in self.rows)

    @property
    def dims(self) -> tuple[Dim, ...]:
        return (*self.rows, self.features, self.keys, self.scoring.k.dim)

    @property
    def operands(self) -> tuple[Operand, ...]:
        return self.scoring.operands + self.weighing.operands

    @property
    def macs(self) -> int:
        """Hidden scores are no useful work."""
        queries, keys = self.queries.extent, self.keys.extent

        def up_to(distance: int) -> int:
            """The pairs in which the key is at most so far after the query."""
            return (
                _triangle(queries + distance)
                - _triangle(distance)
                - _triangle(queries + distance - keys)
                + _triangle(distance - keys)
            )

        visible = up_to(keys if self.ahead is None else self.ahead) - (
            0 if self.behind is None else up_to(-self.behind - 1)
        )
        return (self.scoring.macs + self.weighing.macs) * max(0, visible) // (queries * keys)

    def relocated(self, dims: Mapping[Dim, Dim], moves: Mapping[str, Operand]) -> Attention:
        products = (product.relocated(dims, moves) for product in (self.scoring, self.weighing))
        return Attention(next(products), next(products), dims[self.queries], self.behind, self.ahead)


@frozen
class _Along:
    """Work along one dimension, on feeds alone."""

    across: tuple[Dim, ...]
    along: Dim

    @property
    def dims(self) -> tuple[Dim, ...]:
        return (*self.across, self.along)

    @property
    def operands(self) -> tuple[Operand, ...]:
        return ()

    @property
    def macs(self) -> int:
        return 0

    def relocated(self, dims: Mapping[Dim, Dim], moves: Mapping[str, Operand]) -> Self:
        return evolve(self, across=tuple(dims[dim] for dim in self.across), along=dims[self.along])


@frozen
class Scan(_Along):
    """Gives the running result of `combine(so far, next)` over the feed `values`."""

    combine: Expr
    identity: Number


@frozen
class SortingNetwork(_Along):
    """Gives the feeds `keys` and `places` after the bitonic merges of these `levels`, within blocks of `block`.

    Level n leaves runs of 2^n sorted, alternately up and down; above the block, only its exchanges within a block are
    made. `precedes(key, place, other key, other place)` is the order, in which `last_key` pads.
    """

    block: int
    levels: range
    precedes: Expr
    last_key: Number


type Template = Contraction | Attention | Stencil | Scan | SortingNetwork
