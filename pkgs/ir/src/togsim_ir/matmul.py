"""`togsim.matmul`: a set of passes through the systolic arrays, over tiles in the scratchpad."""

import math
from collections.abc import Iterator

from attrs import frozen
from mlir import ir

from togsim_ir.operations import emit, operands_of, read_int, read_ints
from togsim_ir.scratchpad import Place
from togsim_ir.transfer import Tag

MATMUL = "togsim.matmul"


@frozen(eq=False)
class Factor:
    """An operand that arrives by DMA. `start` maps a pass's coordinates to its first element, counted from `place`.

    A pass waits for the part that it reads, whose tag is as far from `tag` as the part is from `place`'s.
    """

    place: Place
    tag: Tag
    start: ir.Attribute

    @staticmethod
    def take(operands: Iterator[ir.Value], start: ir.Attribute) -> "Factor":
        return Factor(Place.take(operands), Tag.take(operands), start)


@frozen
class RowRun:
    """One level of the nest of rows that a pass streams. Strides count slots."""

    count: int
    input_stride: int
    sum_stride: int


@frozen(eq=False)
class Matmul:
    """For each point of the nest `passes`: sums += inputs x weights.

    A pass holds `depth` consecutive rows of weights in an array, and streams the input rows that `rows` describes,
    whose last level is contiguous. Inputs have K on the lanes; weights and sums have N on the lanes.
    """

    inputs: Factor
    weights: Factor
    sums: Place
    sums_start: ir.Attribute
    passes: tuple[int, ...]
    rows: tuple[RowRun, ...]
    depth: int

    @property
    def pass_count(self) -> int:
        return math.prod(self.passes)

    @property
    def rows_per_pass(self) -> int:
        return math.prod(run.count for run in self.rows)

    def emit(self) -> None:
        operands = [value for f in (self.inputs, self.weights) for value in (*f.place.operands(), *f.tag.operands())]
        emit(
            MATMUL,
            operands + self.sums.operands(),
            attributes={
                "passes": self.passes,
                "depth": self.depth,
                "inputs_start": self.inputs.start,
                "weights_start": self.weights.start,
                "sums_start": self.sums_start,
                "rows": tuple(run.count for run in self.rows),
                "input_strides": tuple(run.input_stride for run in self.rows),
                "sum_strides": tuple(run.sum_stride for run in self.rows),
            },
        )

    @staticmethod
    def read(op: ir.Operation) -> "Matmul":
        operands = iter(operands_of(op))
        runs = zip(read_ints(op, "rows"), read_ints(op, "input_strides"), read_ints(op, "sum_strides"), strict=True)
        return Matmul(
            inputs=Factor.take(operands, op.attributes["inputs_start"]),
            weights=Factor.take(operands, op.attributes["weights_start"]),
            sums=Place.take(operands),
            sums_start=op.attributes["sums_start"],
            passes=read_ints(op, "passes"),
            rows=tuple(RowRun(*run) for run in runs),
            depth=read_int(op, "depth"),
        )
