"""Splits transfers into sub-tiles."""

from attrs import evolve, frozen
from mlir import ir

from togsim_ir.control import repeat_nest
from togsim_ir.transfer import TRANSFER, Tag, Transfer
from togsim_passes.base import OpsByName, Pass, before


@frozen
class DmaFineGrained(Pass):
    """Afterwards no transfer has a `sub_tile`: it is a loop over asynchronous pieces.

    A piece that lands k parts into the buffer raises the tag that is k further on, so a wait names a piece by its part.
    """

    def has_work(self, ops: OpsByName) -> bool:
        return any("sub_tile" in op.attributes for op in ops[TRANSFER])

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        for op in ops[TRANSFER]:
            whole = Transfer.read(op)
            if whole.sub_tile is not None:
                with before(op):
                    self._split(whole, whole.sub_tile)
                op.erase()

    def _split(self, whole: Transfer, sizes: tuple[int, ...]) -> None:
        # Pieces arrive in the order in which they lie in the scratchpad.
        cut = [axis for axis, walk in enumerate(whole.walks) if sizes[axis] < walk.extent]
        cut.sort(key=lambda axis: -whole.walks[axis].slot_stride)
        with repeat_nest([whole.walks[axis].extent // sizes[axis] for axis in cut]) as numbers:
            piece = whole
            for axis, number in zip(cut, numbers, strict=True):
                piece = piece.sliced(axis, number * sizes[axis], sizes[axis], self.target.lanes)
            tag = Tag(whole.tag.flags, whole.tag.index + piece.place.offset // piece.place.part_elements)
            evolve(piece, place=piece.place.normalized(), tag=tag, sub_tile=None).emit()
