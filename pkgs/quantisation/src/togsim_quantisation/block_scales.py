"""Recognises two operands that are in one of the block-scaled formats, whose scales an array may apply itself."""

from collections.abc import Mapping, Sequence

from attrs import evolve, frozen

from togsim_graph_ir import Dim, Load, Operand, SideOperand, bounds
from togsim_quantisation.codes import Code
from togsim_quantisation.digits import stride_of
from togsim_quantisation.factoring import Factored
from togsim_quantisation.matmul import Axes, Helpers, size_of, strides_in
from togsim_target import ARRAY_TYPE_OF, BLOCK_SCALED, DType


@frozen
class BlockScaled:
    """The operands without their blocks' scales, the bytes of those, and the digits of K that number the blocks."""

    name: str
    inputs: Factored
    weights: Factored
    input_scales: Load
    weight_scales: Load
    blocks: Sequence[Dim]

    @staticmethod
    def of(
        axes: Axes, x: Factored, w: Factored, digits: Sequence[Dim], constants: Mapping[str, bytes | None]
    ) -> "BlockScaled | None":
        work, blocks = axes.work, [digit for digit in digits if digit in x.varies | w.varies]
        if work.batches or len(work.windows) > 1 or blocks != digits[: len(blocks)] or x.place != w.place:
            return None
        found, kinds = [], set[tuple[str, int, DType]]()
        for each in (x, w):
            along = [scale for scale in each.scales if scale.dims.intersection(digits)]
            code = Code.of(along[0], constants) if len(along) == 1 else None
            if code is None or each.addend or not each.source or bounds(code.byte.index) is None:
                return None
            if each.place not in (None, digits[-1]) or not stride_of(
                [d for d in digits if d != each.place], each.source.index
            ):
                return None
            kinds.add((ARRAY_TYPE_OF[each.dtype], size_of(digits[len(blocks) :]), code.dtype))
            found.append((evolve(each, scales=tuple(scale for scale in each.scales if scale not in along)), code.byte))
        (x, input_scales), (w, weight_scales) = found
        for name, scaling in BLOCK_SCALED.items():
            if kinds == {(scaling.elements, scaling.block, scaling.scales)}:
                return BlockScaled(name, x, w, input_scales, weight_scales, blocks)
        return None

    def sides(self, m: Dim, n: Dim, helpers: Helpers) -> tuple[SideOperand, ...]:
        def side(scales: Load, across: Dim) -> SideOperand:
            if not scales.index.is_affine or stride_of(self.blocks, scales.index) is None:
                scales = helpers.stored(scales, scales.stored, [across, *self.blocks])
            strides = strides_in(scales.index)[across], stride_of(self.blocks, scales.index) or 0
            return SideOperand(Operand(scales.buffer, scales.index.constant), *strides)

        return side(self.weight_scales, n), side(self.input_scales, m)
