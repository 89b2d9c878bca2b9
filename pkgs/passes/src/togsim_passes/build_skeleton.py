"""Strips a kernel down to what its timing needs."""

from collections.abc import Mapping, Sequence

from attrs import frozen
from mlir import ir

from togsim_ir.added import INSTRUCTION
from togsim_ir.control import COMPUTE
from togsim_ir.diagnostics import error_at
from togsim_ir.lanes import CHECK, ROTATE, SHUFFLE
from togsim_ir.operations import (
    by_name,
    emit,
    find,
    is_used,
    operands_of,
    producer_of,
    read_bool,
    read_int,
    read_str,
    read_symbol,
)
from togsim_ir.primitives import SPECIAL
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import LOAD, READ, STORE, Place
from togsim_ir.signature import signature_of
from togsim_ir.tables import LOOKUP
from togsim_ir.trace_ops import DMA, DMA_AXES, MEMORY_BARRIER, READ_REGION, RUN_TILE, TILE_PREFIX, USES, USES_REGION
from togsim_ir.transfer import TAG, TRANSFER, WAIT, Direction, Tag, Transfer, Walk
from togsim_passes.base import OpsByName, Pass, Precondition, erase, lowering, run_upstream
from togsim_passes.llvm_ops import base_address
from togsim_passes.preconditions import (
    ACCESSES_NOT_LOWERED,
    MATMULS_LOWERED,
    SUB_TILES_SPLIT,
    TILES_OUTLINED,
    TRANSFERS_NOT_LOWERED,
    TRANSFERS_PEELED,
    lacks_uses,
)

_VECTOR_WORK = (LOAD, STORE, SPECIAL, INSTRUCTION, ROTATE, SHUFFLE, CHECK)


@frozen
class BuildSkeleton(Pass):
    """Afterwards only loops, address arithmetic and trace events remain. Buffer parts and tags are plain numbers."""

    preconditions = (
        SUB_TILES_SPLIT,
        TRANSFERS_PEELED,
        MATMULS_LOWERED,
        TRANSFERS_NOT_LOWERED,
        ACCESSES_NOT_LOWERED,
        Precondition((COMPUTE, "func.call"), after="dep_analysis", what="whose uses are not marked", when=lacks_uses),
        TILES_OUTLINED,
    )

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        signature_of(module)
        numbering = _Numbering.of(ops)
        for op in lowering(ops[TRANSFER]):
            _emit_dma(Transfer.read(op), numbering)
        for op in lowering(ops[WAIT]):
            emit(MEMORY_BARRIER, [numbering.tag(Tag(op.operands[0], Scalar.of(op.operands[1]))).value])
        for op in lowering(ops[USES]):
            region = numbering.region(Place(op.operands[0], Scalar.of(op.operands[1])))
            emit(USES_REGION, [region.value], attributes={"writes": read_bool(op, "writes")})
        for op in lowering(ops[READ]):
            region = numbering.region(Place.take(iter(operands_of(op))))
            op.result.replace_all_uses_with(emit(READ_REGION, [region.value], [op.result.type]).result)
        for op in lowering(ops["func.call"]):
            callee = read_symbol(op, "callee")
            emit(RUN_TILE, attributes={"tile": int(callee.removeprefix(TILE_PREFIX))})
        for op in ops["func.func"]:
            if read_str(op, "sym_name").startswith(TILE_PREFIX):
                op.erase()
        left = by_name(module.operation)
        for op in (op for name in _VECTOR_WORK for op in left[name]):
            raise error_at(op, f"{op.name}: vector work is timed only inside a {COMPUTE}; put it in one")
        for name in (TAG, "memref.get_global", "memref.global"):
            for op in left[name]:
                erase(op)
        # Canonicalizing affine ops would compose their maps, which can grow exponentially.
        run_upstream(module, "lower-affine", "canonicalize", "cse")
        for op in find(module, LOOKUP):
            if not is_used(op):
                op.erase()


@frozen
class _Numbering:
    """The number of the first part of each buffer, and of the first flag of each tag."""

    regions: Mapping[str | None, int]
    tags: Mapping[ir.Operation | None, int]

    @staticmethod
    def of(ops: Mapping[str, Sequence[ir.Operation]]) -> "_Numbering":
        regions: dict[str | None, int] = {}
        tags: dict[ir.Operation | None, int] = {}
        parts = flags = 0
        for op in ops["memref.global"]:
            regions[read_str(op, "sym_name")] = parts
            parts += ir.MemRefType(ir.TypeAttr(op.attributes["type"]).value).shape[0]
        for op in ops[TAG]:
            tags[op] = flags
            flags += read_int(op, "count")
        return _Numbering(regions, tags)

    def region(self, place: Place) -> Scalar:
        return place.part + self.regions[place.symbol]

    def tag(self, tag: Tag) -> Scalar:
        return tag.index + self.tags[producer_of(tag.flags)]


def _emit_dma(transfer: Transfer, numbering: _Numbering) -> None:
    """The operands are the address, region, offset region and tag; the lows; the highs; and any run-time strides."""
    padding = DMA_AXES - len(transfer.walks)
    walks = [Walk(1, 0, 0)] * padding + list(transfer.walks)
    lows, highs = zip(*(walk.clamp or (Scalar(0), Scalar(walk.extent)) for walk in walks), strict=True)
    strides = {axis: walk.run_time_stride for axis, walk in enumerate(walks) if walk.run_time_stride}
    operands = [
        base_address(transfer.dram) + transfer.dram_index * transfer.element_bytes,
        numbering.region(transfer.place),
        numbering.region(transfer.offsets) if transfer.offsets else Scalar(-1),
        numbering.tag(transfer.tag),
        *lows,
        *highs,
        *strides.values(),
    ]
    emit(
        DMA,
        [operand.value for operand in operands],
        attributes={
            "extents": tuple(walk.extent for walk in walks),
            "dram_strides": tuple(walk.dram_stride for walk in walks),
            "element_bytes": transfer.element_bytes,
            "lane_axis": transfer.lane_axis + padding,
            "shared_axes": sum(walk.shares_offsets << axis for axis, walk in enumerate(walks)),
            "store": transfer.direction is Direction.STORE,
            "accumulate": transfer.accumulate,
            "indirect": transfer.offsets is not None,
            "async": transfer.is_async,
            **({"idle_lanes": transfer.idle_lanes} if transfer.idle_lanes else {}),
            **({"strided_axes": tuple(strides)} if strides else {}),
        },
    )
