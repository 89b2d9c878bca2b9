"""What the operands of a matmul hold, and what follows from that on a target's arrays."""

from collections.abc import Iterator
from functools import cached_property

from attrs import frozen

from togsim_target import ARRAY_TYPE_OF, ARRAY_TYPES, BLOCK_SCALED, SPARSE, Core, DType, common_types

SIDES = (SPARSE, *BLOCK_SCALED)
MOST_PLANES = 4
# A byte has the two-bit positions of so many sparse weights.
_INDICES_PER_BYTE = 4


@frozen(cache_hash=True)
class MatmulFormat:
    """With a `side`, the weights are 2:4 sparse and have indices, or both operands have the scales of that type.

    K counts the inputs' elements, so a pair of inputs is one position of it.
    """

    inputs: DType
    weights: DType
    side: str | None = None

    @cached_property
    def fault(self) -> str | None:
        """Why no array could take it."""
        names = {ARRAY_TYPE_OF.get(self.inputs), ARRAY_TYPE_OF.get(self.weights)}
        if None in names or (self.inputs.is_pair and not self.weights.is_pair):
            return f"the systolic arrays do not multiply {self.inputs.value} by {self.weights.value}"
        if self.side == SPARSE and self.weights.is_pair:
            return "sparse weights cannot be pairs"
        if self.side and self.side in BLOCK_SCALED and names != {(elements := BLOCK_SCALED[self.side].elements)}:
            return f"both operands of {self.side} are {elements}"
        return None

    @property
    def is_plain(self) -> bool:
        """Whether each element of each operand is simply one number."""
        return not (self.side or self.weights.is_pair)

    @property
    def accumulator(self) -> DType:
        exact = {ARRAY_TYPE_OF.get(self.inputs), ARRAY_TYPE_OF.get(self.weights)} <= {"int4", "int8"}
        return DType.I32 if exact else DType.F32 if self.fault is None else self.inputs.computed_as

    @property
    def weight_step(self) -> int:
        """The positions of K for each stored row of weights."""
        return 2 if self.side == SPARSE or (self.weights.is_pair and not self.inputs.is_pair) else 1

    @property
    def side_step(self) -> int:
        """The positions of K for each byte of indices or scales."""
        if self.side and self.side in BLOCK_SCALED:
            return BLOCK_SCALED[self.side].block // (1 + self.inputs.is_pair)
        return self.weight_step * (_INDICES_PER_BYTE if self.side else 1)

    @property
    def macs_per_position(self) -> float:
        return 2 if self.inputs.is_pair else 0.5 if self.side == SPARSE else 1

    def cell_type(self, target: Core) -> str | None:
        """The narrowest type in which the target's arrays can multiply these, if there is one."""
        if self.fault or self.side_step > target.pass_depth or (self.side == SPARSE and target.sa_sparsity != SPARSE):
            return None
        if self.side and self.side in BLOCK_SCALED:
            names = [self.side]
        else:
            names = list(common_types(ARRAY_TYPE_OF[self.inputs], ARRAY_TYPE_OF[self.weights]))
            # A cell of a wider type could not take both numbers of a lane.
            names = [name for name in names if name == "int4" or not self.inputs.is_pair]
        return next((name for name in names if target.macs_per_cell(name)), None)

    def notes(self, target: Core) -> Iterator[str]:
        """A sentence for each of the operands' types that the arrays lack."""
        cells, names = self.cell_type(target), filter(None, map(ARRAY_TYPE_OF.get, (self.inputs, self.weights)))
        widened = f"it is widened to {cells} on its way in, and multiplied at that type's rate"
        for name in () if self.side in BLOCK_SCALED else names:
            if name not in ARRAY_TYPES or not target.macs_per_cell(name):
                instead = widened if cells else "the vector unit multiplies it"
                yield f"The arrays have no {name} (sa_macs_per_cell), so {instead}."

    def rate(self, target: Core) -> float:
        """The positions of K that a cell gets through in a cycle."""
        return target.macs_per_cell(self.cell_type(target) or "") / self.macs_per_position

    def loading_rate(self, target: Core) -> float:
        """The positions of K for which a weight-stationary array takes the weights in a cycle."""
        weights = target.weights_per_cell(self.cell_type(target) or "")
        return target.sa_weight_rows_per_cycle * weights / self.macs_per_position

    def most_planes(self, target: Core) -> int:
        """How many times its own depth an array can cover in one pass."""
        if target.is_output_stationary:
            return 1
        weights = target.weights_per_cell(self.cell_type(target) or "")
        return max(1, min(MOST_PLANES, int(weights / self.macs_per_position)))
