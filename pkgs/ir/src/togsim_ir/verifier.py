"""The rules of the togsim ops, which MLIR does not know."""

import re
from collections.abc import Callable, Iterator, Mapping

from mlir import ir

from togsim_ir.axis import ceil_div
from togsim_ir.control import COMPUTE
from togsim_ir.dtypes import element_bytes
from togsim_ir.matmul import MATMUL, Matmul
from togsim_ir.operations import body_of, descendants, find, mlir_errors, operands_of, producer_of, read_int, read_ints
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.transfer import STORE_CHANNEL, TAG, TRANSFER, WAIT, Direction, Tag, Transfer, strided_axes
from togsim_target import Error, Target

type Faults = Iterator[str]


def _tag_faults(tag: Tag) -> Faults:
    declaration = producer_of(tag.flags)
    if declaration is None or declaration.name != TAG:
        yield f"its tag must come from {TAG}"
    elif not 0 <= (tag.index.known or 0) < read_int(declaration, "count"):
        yield f"tag index {tag.index.known} is beyond the tag's count of {read_int(declaration, 'count')}"


def _overrun_faults(transfer: Transfer, place: Place, lanes: int) -> Faults:
    if place.symbol is None:
        yield "a scratchpad buffer must come from memref.get_global"
        return
    last_slot, period = 0, transfer.lane_stride
    for axis, walk in enumerate(transfer.walks):
        steps = walk.extent
        if axis == transfer.lane_axis:
            steps = min(steps, period * ceil_div(steps, period * lanes))
        if place is transfer.place or not walk.shares_offsets:
            last_slot += (steps - 1) * walk.slot_stride
    start = (place.part.known or 0) * place.part_elements + (place.offset.known or 0)
    if start + last_slot * lanes >= place.parts * place.part_elements:
        yield f"the tile runs past the end of {place.symbol}"
        return
    spanned = ((place.offset.known or 0) + last_slot * lanes) // place.part_elements
    if spanned and (transfer.sub_tile is None or place is not transfer.place):
        yield f"the tile spans several parts of {place.symbol}, which takes a sub-tile for each"
    elif spanned and transfer.tag.index.known is not None:
        yield from _tag_faults(Tag(transfer.tag.flags, transfer.tag.index + spanned))


def _transfer_faults(op: ir.Operation, target: Target) -> Faults:
    if len(op.operands) != Transfer.operand_count(op):
        yield f"its attributes call for {Transfer.operand_count(op)} operands, and it has {len(op.operands)}"
        return
    transfer = Transfer.read(op)
    rank, stores = len(transfer.walks), transfer.direction is Direction.STORE
    if any(not 0 <= axis < rank for axis in (transfer.lane_axis, *read_ints(op, "masked_axes"), *strided_axes(op))):
        yield f"the lane axis and the masked axes must be among its {rank} axes"
        return
    if transfer.lane_stride < 1 or any(walk.extent < 1 for walk in transfer.walks):
        yield "extents and the lane stride must be positive"
        return
    if element_bytes(ir.MemRefType(transfer.dram.type).element_type) != transfer.element_bytes:
        yield "the DRAM and scratchpad elements differ in size"
    if transfer.channel not in ([STORE_CHANNEL] if stores else range(STORE_CHANNEL)):
        yield f"a {transfer.direction} cannot use channel {transfer.channel}"
    if transfer.accumulate and not stores:
        yield "only a store can accumulate"
    if transfer.offsets and not ir.IntegerType.isinstance(transfer.offsets.element_type):
        yield "offsets must be integers"
    yield from _tag_faults(transfer.tag)
    for place in filter(None, (transfer.place, transfer.offsets)):
        yield from _overrun_faults(transfer, place, target.lanes)
    if transfer.sub_tile is not None:
        for axis, (size, walk) in enumerate(zip(transfer.sub_tile, transfer.walks, strict=True)):
            if size < 1 or walk.extent % size:
                yield f"sub-tile size {size} does not divide extent {walk.extent}"
            elif axis == transfer.lane_axis and size < walk.extent and size % (transfer.lane_stride * target.lanes):
                yield f"a sub-tile must cut the lane axis at a multiple of {transfer.lane_stride * target.lanes}"


def _wait_faults(op: ir.Operation, target: Target) -> Faults:
    yield from _tag_faults(Tag.take(iter(operands_of(op))))


def _matmul_faults(op: ir.Operation, target: Target) -> Faults:
    matmul = Matmul.read(op)
    if not 1 <= matmul.depth <= target.sa_rows:
        yield f"a pass holds {matmul.depth} rows of weights, and an array has {target.sa_rows}"
    if (matmul.rows[-1].input_stride, matmul.rows[-1].sum_stride) != (1, 1):
        yield "its innermost rows must be contiguous"
    if matmul.summed < 1 or matmul.pass_count % matmul.summed:
        yield f"its {matmul.pass_count} passes do not make blocks of {matmul.summed}"
    if matmul.finish and (len(body_of(op).arguments) != 1 or find(op, MATMUL)):
        yield "its region takes a block's number, and holds no other product"
    types = tuple(str(place.element_type) for place in (matmul.inputs.place, matmul.weights.place, matmul.sums))
    if types not in [(name, name, "f32") for name in ("f32", "bf16", "f16")] + [("i8", "i8", "i32")]:
        yield "the arrays do not multiply {} by {} into {}".format(*types)
    yield from _tag_faults(matmul.inputs.tag)
    yield from _tag_faults(matmul.weights.tag)


def _compute_faults(op: ir.Operation, target: Target) -> Faults:
    for child in descendants(op):
        if child.name in (TRANSFER, WAIT, MATMUL, COMPUTE):
            yield f"it cannot hold {child.name}"
        if child.name == "scf.for" and any(Scalar.of(bound).known is None for bound in operands_of(child)[:3]):
            yield "its loops need constant bounds, because it is costed once"


_RULES: Mapping[str, Callable[[ir.Operation, Target], Faults]] = {
    TRANSFER: _transfer_faults,
    WAIT: _wait_faults,
    MATMUL: _matmul_faults,
    COMPUTE: _compute_faults,
}


def place_of(op: ir.Operation) -> str:
    """`file:line: `, to start a message with; nothing for an op without a line."""
    place = re.search(r'"([^"]*)":(\d+)', str(op.location))
    return f"{place[1]}:{place[2]}: " if place else ""


def verify(module: ir.Module, target: Target) -> None:
    """Raises an Error for the first op that breaks a rule of MLIR's or of ours."""
    with mlir_errors():
        module.operation.verify()
    for op in find(module.operation, *_RULES):
        try:
            fault = next(_RULES[op.name](op, target), None)
        except (KeyError, ValueError, IndexError, RuntimeError) as error:
            fault = f"its operands or attributes are malformed ({error})"
        if fault:
            raise Error(f"{place_of(op)}{op.name}: {fault}")
