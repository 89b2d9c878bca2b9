"""Finds what each compute tile reads and writes."""

from collections.abc import Collection

from attrs import frozen
from mlir import ir

from togsim_ir.control import COMPUTE
from togsim_ir.diagnostics import error_at
from togsim_ir.operations import descendants, emit, owner_of
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import LOAD, STORE, Access, Place
from togsim_ir.trace_ops import USES
from togsim_passes.base import OpsByName, Pass, Precondition, before
from togsim_passes.preconditions import ACCESSES_NOT_LOWERED, MATMULS_LOWERED, TRANSFERS_NOT_LOWERED, lacks_uses


@frozen
class DepAnalysis(Pass):
    """Afterwards a `togsim.uses` stands before each compute tile for every buffer part that it reads or writes."""

    preconditions = (
        MATMULS_LOWERED,
        TRANSFERS_NOT_LOWERED,
        ACCESSES_NOT_LOWERED,
        Precondition(
            ("func.call",), before="outline_tiles", what="of a tile whose uses are not marked", when=lacks_uses
        ),
    )

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        for tile in ops[COMPUTE]:
            inside = dict.fromkeys(descendants(tile))
            uses: dict[tuple[ir.Value, object, bool], Place] = {}
            for op in (op for op in inside if op.name in (LOAD, STORE)):
                place = Access.read(op).place
                if not _is_fixed(place.part, inside):
                    raise error_at(op, f"a compute tile must not choose which part of {place.symbol} it uses")
                uses.setdefault((place.buffer, (place.part.source, place.part.bias), op.name == STORE), place)
            with before(tile):
                for (*_, writes), place in uses.items():
                    emit(USES, [place.buffer, place.part.value], attributes={"writes": writes})


def _is_fixed(part: Scalar, inside: Collection[ir.Operation]) -> bool:
    """Whether the part is chosen before the tile starts."""
    if isinstance(part.source, int):
        return True
    return owner_of(part.source) not in inside
