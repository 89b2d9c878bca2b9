"""`togsim.matmul`: a matmul of tiles in the scratchpad, on the systolic arrays.

It is a nest of array passes. An array pass loads one tile of weights into an array, and streams input rows through it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from attrs import Factory, field, frozen
from mlir import ir

from togsim_ir.axis import ceil_div
from togsim_ir.control import END
from togsim_ir.matmul_format import MatmulFormat
from togsim_ir.operations import (
    AttributeLike,
    body_of,
    emit,
    new_block,
    operands_of,
    read_bool,
    read_int,
    read_ints,
    read_str,
    require_op,
)
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.transfer import Tag
from togsim_target import SPARSE, Core, DType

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


@frozen(eq=False)
class SideBuffer:
    """The indices or scales of an operand, with the same parts and flags as that has.

    Those of the inputs lie at the inputs' own offsets. Those of the weights have proportionally fewer rows.
    """

    buffer: ir.Value
    flags: ir.Value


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
    An `extra_lag` keeps the arrays supplied where that work is uneven.

    With several `planes`, a pass covers so many runs of `k` positions, whose inputs are `plane_stride` slots apart.
    `sides` has the weights' side buffer, and then the inputs', as far as the `format` has them.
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
    format: MatmulFormat = field(default=Factory(lambda self: _usual(self.inputs, self.weights), takes_self=True))
    sides: tuple[SideBuffer, ...] = ()
    planes: int = 1
    plane_stride: int = 0
    extra_lag: int = 0

    @property
    def pass_count(self) -> int:
        return math.prod(self.passes)

    @property
    def rows_per_pass(self) -> int:
        return math.prod(run.count for run in self.rows)

    @property
    def weight_rows(self) -> int:
        """Of one pass, as they are stored."""
        return self.k * self.planes // self.format.weight_step

    def passes_per_turn(self, target: Core) -> int:
        """An array makes so many in each round. One that keeps the sums has to make all of a block's."""
        return self.summed if target.is_output_stationary else 1

    def rounds(self, target: Core) -> int:
        return ceil_div(self.pass_count // self.passes_per_turn(target), target.num_systolic_array_per_core)

    def lag(self, target: Core) -> int:
        """By then a round's results have crossed the array."""
        if target.is_output_stationary:
            return 1
        streaming, loading = self.rows_per_pass / self.format.rate(target), self.k / self.format.loading_rate(target)
        round_cycles = max(1, int(self.planes * max(streaming, loading)))
        return min(self.rounds(target), 1 + self.extra_lag + ceil_div(target.sa_rows + target.sa_cols, round_cycles))

    def _unusual(self) -> Iterator[tuple[str, AttributeLike]]:
        usual = _usual(self.inputs, self.weights)
        if self.format.inputs is not usual.inputs:
            yield "input_format", self.format.inputs.name.lower()
        if self.format.weights is not usual.weights:
            yield "weight_format", self.format.weights.name.lower()
        if self.format.side:
            yield "side", self.format.side
        if self.extra_lag:
            yield "extra_lag", self.extra_lag
        if self.planes > 1:
            yield from (("planes", self.planes), ("plane_stride", self.plane_stride))

    def emit(self) -> None:
        operands = [value for f in (self.inputs, self.weights) for value in (*f.place.operands(), *f.tag.operands())]
        sides = [value for side in self.sides for value in (side.buffer, side.flags)]
        op = emit(
            MATMUL,
            [*operands, *self.accumulator.operands(), *sides, *(step.value for step in self.steps or ())],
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
                **dict(self._unusual()),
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
        inputs, weights = (
            MatmulOperand.take(operands, op.attributes[f"{role}_start"]) for role in ("inputs", "weights")
        )
        usual = _usual(inputs, weights)
        types = (
            DType[read_str(op, name).upper()] if name in op.attributes else otherwise
            for name, otherwise in (("input_format", usual.inputs), ("weight_format", usual.weights))
        )
        return Matmul(
            inputs=inputs,
            weights=weights,
            accumulator=Place.take(operands),
            sides=tuple(SideBuffer(next(operands), next(operands)) for _ in range(side_count(op))),
            format=MatmulFormat(next(types), next(types), read_str(op, "side") if "side" in op.attributes else None),
            planes=read_int(op, "planes") if "planes" in op.attributes else 1,
            plane_stride=read_int(op, "plane_stride") if "plane_stride" in op.attributes else 0,
            extra_lag=read_int(op, "extra_lag") if "extra_lag" in op.attributes else 0,
            accumulator_start=op.attributes["sums_start"],
            passes=read_ints(op, "passes"),
            rows=tuple(RowRun(*run) for run in runs),
            k=read_int(op, "depth"),
            summed=read_int(op, "summed") if "summed" in op.attributes else 1,
            overwrites="overwrites" in op.attributes and read_bool(op, "overwrites"),
            steps=(Scalar.of(next(operands)), Scalar.of(next(operands))) if has_steps(op) else None,
            finish=partial(_move_here, body_of(op)) if len(op.regions) else None,
        )


def _usual(inputs: MatmulOperand, weights: MatmulOperand) -> MatmulFormat:
    first, second = (str(each.place.element_type) for each in (inputs, weights))
    return MatmulFormat(DType[first.upper()], DType[second.upper()])


def side_count(op: ir.Operation) -> int:
    return 0 if "side" not in op.attributes else 1 if read_str(op, "side") == SPARSE else 2


def has_steps(op: ir.Operation) -> bool:
    return "has_steps" in op.attributes and read_bool(op, "has_steps")


def _move_here(block: ir.Block, argument: Scalar) -> None:
    block.arguments[0].replace_all_uses_with(argument.value)
    here = emit(END)
    for op in list(block.operations)[:-1]:
        op.operation.move_before(here)
    here.erase()


def folded_level(counts: Sequence[int], target: Core) -> tuple[int, int]:
    """How a nest of rows fills an output-stationary array: the level that is cut, and how much of it a fold takes."""
    level = next(level for level in range(len(counts)) if math.prod(counts[level + 1 :]) <= target.sa_rows)
    return level, min(counts[level], target.sa_rows // math.prod(counts[level + 1 :]))
