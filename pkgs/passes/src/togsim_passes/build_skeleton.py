"""Strips a kernel down to what its timing needs."""

from collections.abc import Mapping, Sequence

from attrs import frozen
from mlir import ir

from togsim_ir.operations import by_name, emit, producer_of, read_bool, read_int, read_str
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.transfer import TAG, TRANSFER, WAIT, Direction, Tag, Transfer, Walk
from togsim_isa_gemmini.descriptor import RANK
from togsim_passes.base import Pass, replacing, run_upstream
from togsim_passes.llvm_ops import base_address
from togsim_passes.trace_ops import DMA, MEMORY_BARRIER, RUN_TILE, TILE_PREFIX, USES, USES_REGION


@frozen
class BuildSkeleton(Pass):
    """Afterwards only loops, address arithmetic and trace events remain. Buffer parts and tags are plain numbers."""

    def run(self, module: ir.Module) -> None:
        ops = by_name(module.operation)
        numbers = _Numbers.of(ops)
        for op in replacing(ops[TRANSFER]):
            _emit_dma(Transfer.read(op), numbers)
        for op in replacing(ops[WAIT]):
            emit(MEMORY_BARRIER, [numbers.tag(Tag(op.operands[0], Scalar.of(op.operands[1]))).value])
        for op in replacing(ops[USES]):
            region = numbers.region(Place(op.operands[0], Scalar.of(op.operands[1])))
            emit(USES_REGION, [region.value], attributes={"writes": read_bool(op, "writes")})
        for op in replacing(ops["func.call"]):
            callee = ir.FlatSymbolRefAttr(op.attributes["callee"]).value
            emit(RUN_TILE, attributes={"tile": int(callee.removeprefix(TILE_PREFIX))})
        for op in ops["func.func"]:
            if read_str(op, "sym_name").startswith(TILE_PREFIX):
                op.erase()
        left = by_name(module.operation)
        for name in (TAG, "memref.get_global", "memref.global"):
            for op in left[name]:
                op.erase()
        run_upstream(module, "canonicalize", "cse")


@frozen
class _Numbers:
    """The number of the first part of each buffer, and of the first flag of each tag."""

    regions: Mapping[str | None, int]
    tags: Mapping[ir.Operation | None, int]

    @staticmethod
    def of(ops: Mapping[str, Sequence[ir.Operation]]) -> "_Numbers":
        regions: dict[str | None, int] = {}
        tags: dict[ir.Operation | None, int] = {}
        parts = flags = 0
        for op in ops["memref.global"]:
            regions[read_str(op, "sym_name")] = parts
            parts += ir.MemRefType(ir.TypeAttr(op.attributes["type"]).value).shape[0]
        for op in ops[TAG]:
            tags[op] = flags
            flags += read_int(op, "count")
        return _Numbers(regions, tags)

    def region(self, place: Place) -> Scalar:
        return place.part + self.regions[place.symbol]

    def tag(self, tag: Tag) -> Scalar:
        return tag.index + self.tags[producer_of(tag.flags)]


def _emit_dma(transfer: Transfer, numbers: _Numbers) -> None:
    """Operands: address, region, offset region, tag, a low for each axis, a high for each, and run-time strides."""
    padding = RANK - len(transfer.walks)
    walks = [Walk(1, 0, 0)] * padding + list(transfer.walks)
    lows, highs = zip(*(walk.clamp or (Scalar(0), Scalar(walk.extent)) for walk in walks), strict=True)
    strides = {axis: walk.run_time_stride for axis, walk in enumerate(walks) if walk.run_time_stride}
    operands = [
        base_address(transfer.dram) + transfer.dram_index * transfer.element_bytes,
        numbers.region(transfer.place),
        numbers.region(transfer.offsets) if transfer.offsets else Scalar(-1),
        numbers.tag(transfer.tag),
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
            **({"strided_axes": tuple(strides)} if strides else {}),
        },
    )
