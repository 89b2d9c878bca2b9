"""Brings every transfer down to the rank that the DMA engine walks."""

from attrs import evolve, frozen
from mlir import ir

from togsim_ir.control import repeat_nest
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import TRANSFER, Transfer
from togsim_isa_gemmini.descriptor import RANK
from togsim_passes.base import OpsByName, Pass, before
from togsim_passes.preconditions import SUB_TILES_SPLIT, TRANSFERS_PEELED


def _is_wide_with_sub_tiles(op: ir.Operation, ops: OpsByName) -> bool:
    return SUB_TILES_SPLIT.when(op, ops) and TRANSFERS_PEELED.when(op, ops)


@frozen
class PeelWideTransfers(Pass):
    """Afterwards no transfer has more axes than a descriptor. Unit axes go first, then the shortest become loops."""

    preconditions = (
        evolve(SUB_TILES_SPLIT, what=f"with a sub_tile and more than {RANK} axes", when=_is_wide_with_sub_tiles),
    )

    def has_work(self, ops: OpsByName) -> bool:
        return any(TRANSFERS_PEELED.when(op, ops) for op in ops[TRANSFER])

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        for op in ops[TRANSFER]:
            transfer = Transfer.read(op)
            if len(transfer.walks) > RANK:
                with before(op):
                    self._peel(transfer)
                op.erase()

    def _peel(self, transfer: Transfer) -> None:
        walks = transfer.walks
        candidates = [axis for axis in range(len(walks)) if axis != transfer.lane_axis]
        # Peeling the axis that is contiguous in DRAM would cut every burst short.
        candidates.sort(
            key=lambda axis: (walks[axis].extent > 1, abs(walks[axis].dram_stride) == 1, walks[axis].extent)
        )
        peeled = sorted(candidates[: len(walks) - RANK])
        with repeat_nest([walks[axis].extent for axis in peeled]) as positions:
            for axis, position in reversed(list(zip(peeled, positions, strict=True))):
                transfer = _without(transfer.sliced(axis, position, 1, self.target.lanes), axis)
            transfer.emit()


def _without(transfer: Transfer, axis: int) -> Transfer:
    """Drops an axis of extent 1. Where its clamp is empty, the lane axis's becomes so, and a load still fills."""
    if clamp := transfer.walks[axis].clamp:
        lane = transfer.walks[transfer.lane_axis]
        low, high = lane.clamp or (Scalar(0), Scalar(lane.extent))
        gated = (clamp[0] < clamp[1]).select(high, 0)
        transfer = transfer.with_walk(transfer.lane_axis, evolve(lane, clamp=(low, gated)))
    return evolve(
        transfer,
        walks=transfer.walks[:axis] + transfer.walks[axis + 1 :],
        lane_axis=transfer.lane_axis - (axis < transfer.lane_axis),
    )
