"""`togsim.matmul`: a matmul of tiles in the scratchpad, on the systolic arrays.

It is a nest of array passes. An array pass loads one tile of weights into an array, and streams input rows through it.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

from attrs import frozen
from mlir import ir

from togsim_ir.axis import ceil_div
from togsim_ir.control import END
from togsim_ir.operations import body_of, emit, new_block, operands_of, read_bool, read_int, read_ints, require_op
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.transfer import Tag
from togsim_target import Core

MATMUL = "togsim.matmul"


@frozen(eq=False)
class MatmulOperand:
    """A matmul's inputs or weights, which arrive by DMA.

    `start` maps an array pass's coordinates to its first element, counted from `place`. The array pass waits for the
    part that it reads: for the k-th part after that of `place`, it waits on the k-th flag after `tag`.
    """

    place: Place
    tag: Tag
    start: ir.Attribute

    @staticmethod
    def take(operands: Iterator[ir.Value], start: ir.Attribute) -> "MatmulOperand":
        return MatmulOperand(Place.take(operands), Tag.take(operands), start)


@frozen
class RowRun:
    """One level of the nest of rows that an array pass streams. Strides count slots."""

    count: int
    input_stride: int
    accumulator_stride: int


@frozen(eq=False)
class Matmul:
    """Adds inputs x weights to the accumulator `accumulator`, in one array pass for each point of the nest `passes`.

    An array pass covers `k` positions of K, and streams the input rows that `rows` describes, whose last level is
    contiguous. The inputs have K on the lanes; the weights and the accumulator have N on the lanes.

    Each `summed` consecutive array passes add to the same block of the accumulator. `finish` emits the epilogue for the
    block of a given number, which runs once that block is complete, while the arrays go on with later ones.
    One that `overwrites` ignores what the accumulator held.

    It runs in steps, each of which pushes one round of array passes and pops the round that was pushed `lag` steps
    before. An op with `steps` runs only from the first of those up to the second, so that other work can come between.
    """

    inputs: MatmulOperand
    weights: MatmulOperand
    accumulator: Place
    accumulator_start: ir.Attribute
    passes: tuple[int, ...]
    rows: tuple[RowRun, ...]
    k: int
    summed: int = 1
    finish: Callable[[Scalar], None] | None = None
    overwrites: bool = False
    steps: tuple[Scalar, Scalar] | None = None

    @property
    def pass_count(self) -> int:
        return math.prod(self.passes)

    @property
    def rows_per_pass(self) -> int:
        return math.prod(run.count for run in self.rows)

    def rounds(self, target: Core) -> int:
        return ceil_div(self.pass_count, target.num_systolic_array_per_core)

    def lag(self, target: Core) -> int:
        """By then a round's results have crossed the array."""
        round_cycles = max(self.rows_per_pass, self.k // target.sa_weight_rows_per_cycle)
        return min(self.rounds(target), 1 + ceil_div(target.sa_rows + target.sa_cols, round_cycles))

    def emit(self) -> None:
        operands = [value for f in (self.inputs, self.weights) for value in (*f.place.operands(), *f.tag.operands())]
        op = emit(
            MATMUL,
            [*operands, *self.accumulator.operands(), *(step.value for step in self.steps or ())],
            attributes={
                "passes": self.passes,
                "depth": self.k,
                "summed": self.summed,
                "inputs_start": self.inputs.start,
                "weights_start": self.weights.start,
                "sums_start": self.accumulator_start,
                "rows": tuple(run.count for run in self.rows),
                "input_strides": tuple(run.input_stride for run in self.rows),
                "sum_strides": tuple(run.accumulator_stride for run in self.rows),
                **({"overwrites": True} if self.overwrites else {}),
                **({"has_steps": True} if self.steps else {}),
            },
            regions=self.finish is not None,
        )
        if self.finish is not None:
            block = new_block(op, [ir.IndexType.get()])
            with ir.InsertionPoint(block):
                self.finish(Scalar(block.arguments[0]))
                emit(END)

    @staticmethod
    def read(op: ir.Operation) -> "Matmul":
        """The matmul that a verified op describes. Its `finish` moves the region's ops out of `op`, so call it once."""
        require_op(op, MATMUL)
        operands = iter(operands_of(op))
        runs = zip(read_ints(op, "rows"), read_ints(op, "input_strides"), read_ints(op, "sum_strides"), strict=True)
        return Matmul(
            inputs=MatmulOperand.take(operands, op.attributes["inputs_start"]),
            weights=MatmulOperand.take(operands, op.attributes["weights_start"]),
            accumulator=Place.take(operands),
            accumulator_start=op.attributes["sums_start"],
            passes=read_ints(op, "passes"),
            rows=tuple(RowRun(*run) for run in runs),
            k=read_int(op, "depth"),
            summed=read_int(op, "summed") if "summed" in op.attributes else 1,
            overwrites="overwrites" in op.attributes and read_bool(op, "overwrites"),
            steps=(Scalar.of(next(operands)), Scalar.of(next(operands))) if has_steps(op) else None,
            finish=partial(_move_here, body_of(op)) if len(op.regions) else None,
        )


def has_steps(op: ir.Operation) -> bool:
    return "has_steps" in op.attributes and read_bool(op, "has_steps")


def _move_here(block: ir.Block, argument: Scalar) -> None:
    block.arguments[0].replace_all_uses_with(argument.value)
    here = emit(END)
    for op in list(block.operations)[:-1]:
        op.operation.move_before(here)
    here.erase()
