"""The rules that relate the parts of an op to each other and to the target. `op_table` says which op has which.

Each yields sentences about what is wrong, and only the first is asked for, so a check may rely on those before it.
"""

from mlir import ir

from togsim_ir.axis import ceil_div
from togsim_ir.control import in_compute_tile
from togsim_ir.dtypes import element_bytes, memory_type
from togsim_ir.lanes import rows_of
from togsim_ir.matmul import MATMUL, Matmul
from togsim_ir.operations import (
    descendants,
    find,
    operands_of,
    producer_of,
    read_bool,
    read_int,
    read_ints,
    read_str,
    read_symbol,
    results_of,
    unstubbed,
)
from togsim_ir.scalars import Scalar
from togsim_ir.schema import BUFFER_TYPE, INT32_MAX, Faults
from togsim_ir.scratchpad import SYMBOL_PREFIX, Access, Place
from togsim_ir.trace_ops import TILE_PREFIX
from togsim_ir.transfer import STORE_CHANNEL, TRANSFER, WAIT, Direction, Tag, Transfer
from togsim_ir.vectors import width_of
from togsim_target import Core


def _tag_index(tag: Tag) -> Faults:
    declaration = producer_of(tag.flags)
    assert declaration is not None
    if not 0 <= (tag.index.known or 0) < read_int(declaration, "count"):
        yield f"tag index {tag.index.known} is beyond the tag's count of {read_int(declaration, 'count')}"


def _part(place: Place) -> Faults:
    if not 0 <= (place.part.known or 0) < place.parts:
        yield f"{place.symbol} has no part {place.part.known}; its parts are 0 to {place.parts - 1}"


def _same_lengths(op: ir.Operation, first: str, *others: str) -> Faults:
    wanted = len(read_ints(op, first))
    for name in others:
        if name in op.attributes and len(read_ints(op, name)) != wanted:
            yield f"{name} must have as many entries as {first}, {wanted}, and has {len(read_ints(op, name))}"


def transfer_axes(op: ir.Operation, target: Core) -> Faults:
    yield from _same_lengths(op, "extents", "dram_strides", "slot_strides", "sub_tile")
    rank = len(read_ints(op, "extents"))
    if not 0 <= read_int(op, "lane_axis") < rank:
        yield f"lane_axis must be one of its {rank} axes"
    for name in ("masked_axes", "shared_axes", "strided_axes"):
        axes = read_ints(op, name) if name in op.attributes else ()
        if len(set(axes)) < len(axes) or any(not 0 <= axis < rank for axis in axes):
            yield f"{name} must be among its {rank} axes, and name none twice"
    for name in ("offset_stride", "shared_axes"):
        if (name in op.attributes) != read_bool(op, "indirect"):
            yield f"it must have the attribute {name} if it is indirect, and only then"


def _overrun(moved: Transfer, place: Place, lanes: int) -> Faults:
    last_slot, period = 0, moved.lane_stride
    for axis, walk in enumerate(moved.walks):
        steps = walk.extent
        if axis == moved.lane_axis:
            steps = min(steps, period * ceil_div(steps, period * (lanes - moved.idle_lanes)))
        if place is moved.place or not walk.shares_offsets:
            last_slot += (steps - 1) * walk.slot_stride
    yield from _part(place)
    if (place.offset.known or 0) < 0:
        yield f"the tile starts before its part of {place.symbol}"
    start = (place.part.known or 0) * place.part_elements + (place.offset.known or 0)
    if start + last_slot * lanes >= place.parts * place.part_elements:
        yield f"the tile runs past the end of {place.symbol}"
    spanned = ((place.offset.known or 0) + last_slot * lanes) // place.part_elements
    if spanned and (moved.sub_tile is None or place is not moved.place):
        yield f"the tile spans several parts of {place.symbol}, which takes a sub-tile for each"
    elif spanned and moved.tag.index.known is not None:
        yield from _tag_index(Tag(moved.tag.flags, moved.tag.index + spanned))


def transfer(op: ir.Operation, target: Core) -> Faults:
    moved = Transfer.read(op)
    stores = moved.direction is Direction.STORE
    if element_bytes(ir.MemRefType(moved.dram.type).element_type) != moved.element_bytes:
        yield "the DRAM and scratchpad elements differ in size"
    if (moved.channel == STORE_CHANNEL) != stores:
        yield f"a {moved.direction} cannot use channel {moved.channel}"
    if moved.idle_lanes and (moved.idle_lanes >= target.lanes or moved.lane_stride > 1):
        yield f"idle_lanes must be fewer than the {target.lanes} lanes, and needs a lane_stride of 1"
    if moved.accumulate and not stores:
        yield "only a store can accumulate"
    if moved.offsets and not ir.IntegerType.isinstance(moved.offsets.element_type):
        yield "offsets must be integers"
    yield from _tag_index(moved.tag)
    for place in filter(None, (moved.place, moved.offsets)):
        yield from _overrun(moved, place, target.lanes)


def sub_tiles(op: ir.Operation, target: Core) -> Faults:
    if "sub_tile" not in op.attributes:
        return
    period = read_int(op, "lane_stride") * (target.lanes - Transfer.read(op).idle_lanes)
    for axis, (size, extent) in enumerate(zip(read_ints(op, "sub_tile"), read_ints(op, "extents"), strict=True)):
        if extent % size:
            yield f"sub-tile size {size} does not divide extent {extent}"
        if axis == read_int(op, "lane_axis") and size < extent and size % period:
            yield f"a sub-tile must cut the lane axis at a multiple of {period}"


def tag(op: ir.Operation, target: Core) -> Faults:
    for use in op.result.uses:
        if (user := unstubbed(use.owner).operation.name) not in (TRANSFER, WAIT, MATMUL):
            yield f"only a transfer, a wait or a matmul can use a tag, and {user} does"


def wait(op: ir.Operation, target: Core) -> Faults:
    yield from _tag_index(Tag.take(iter(operands_of(op))))


def matmul_shape(op: ir.Operation, target: Core) -> Faults:
    yield from _same_lengths(op, "rows", "input_strides", "sum_strides")
    levels = len(read_ints(op, "passes"))
    for name in ("inputs_start", "weights_start", "sums_start"):
        start = unstubbed(ir.AffineMapAttr(op.attributes[name])).value
        if (start.n_dims, start.n_symbols, len(start.results)) != (levels, 0, 1):
            yield f"{name} must map the {levels} coordinates of `passes` to one offset"


def matmul_format(op: ir.Operation, target: Core) -> Faults:
    work = Matmul.read(op)
    kind, types = (
        work.format,
        [place.element_type for place in (work.inputs.place, work.weights.place, work.accumulator)],
    )
    if kind.fault and not kind.is_plain:
        yield kind.fault
    if kind.fault or types != [memory_type(each) for each in (kind.inputs, kind.weights, kind.accumulator)]:
        yield "the arrays do not multiply {} by {} into {}".format(*types)
    if kind.cell_type(target) is None:
        what = f"{kind.inputs.value} by {kind.weights.value}{f' as {kind.side}' if kind.side else ''}"
        yield f"the arrays of target {target.name} cannot multiply {what}; see sa_macs_per_cell and sa_sparsity"
    if work.planes > kind.most_planes(target):
        yield f"it has {work.planes} planes, and in this type {target.name} has {kind.most_planes(target)}"
    if work.k % kind.side_step:
        yield f"in this format, its depth must be a multiple of {kind.side_step}"
    inputs, apart = work.inputs.place, work.plane_stride * target.lanes
    if apart % inputs.part_elements and apart * (work.planes - 1) >= inputs.part_elements:
        yield "its planes must lie within one part of the inputs, or whole parts apart"
    for side, operand, ratio in zip(
        work.sides, (work.weights, work.inputs), (kind.side_step // kind.weight_step, 1), strict=False
    ):
        place, own = Place(side.buffer), operand.place
        if (str(place.element_type), place.parts, place.part_elements * ratio) != ("i8", own.parts, own.part_elements):
            yield f"{place.symbol} must be memref<{own.parts}x{own.part_elements // ratio}xi8>, to match {own.symbol}"
        yield from _tag_index(Tag(side.flags, operand.tag.index))


def matmul(op: ir.Operation, target: Core) -> Faults:
    work = Matmul.read(op)
    if work.k > target.pass_depth:
        yield f"its depth is {work.k} rows of weights, and an array has {target.pass_depth}"
    if (work.rows[-1].input_stride, work.rows[-1].accumulator_stride) != (1, 1):
        yield "its innermost rows must be contiguous"
    if work.pass_count > INT32_MAX:
        yield f"it has {work.pass_count} array passes, and the limit is {INT32_MAX}"
    if work.pass_count % work.summed:
        yield f"its {work.pass_count} array passes do not make blocks of {work.summed}"
    if work.overwrites and target.num_systolic_array_per_core * work.passes_per_turn(target) % work.summed:
        yield "it can overwrite its accumulator only if each block's array passes are all in one round"
    if work.finish and find(op, MATMUL):
        yield "its region cannot hold another matmul"
    for place in (work.inputs.place, work.weights.place, work.accumulator):
        yield from _part(place)
    yield from _tag_index(work.inputs.tag)
    yield from _tag_index(work.weights.tag)


def definitions_precede_uses(op: ir.Operation, target: Core) -> Faults:
    """MLIR does not check this inside an op that it does not know."""
    inside = descendants(op, children_first=True)
    results = [results_of(each) for each in inside]
    undefined = {value for values in results for value in values}
    for each, values in zip(inside, results, strict=True):
        if not undefined.isdisjoint(operands_of(each)):
            yield f"in its region, {each.name} uses a value before its definition"
        undefined.difference_update(values)


def _length(op: ir.Operation, vector: ir.Value, target: Core) -> Faults:
    elements = rows_of(width_of(vector), target) * target.lanes
    if "length" in op.attributes and read_int(op, "length") > elements:
        yield f"its length is {read_int(op, 'length')}, and on {target.name} a {vector.type} has {elements} elements"


def access(op: ir.Operation, target: Core) -> Faults:
    found = Access.read(op)
    vector = op.result if found.stored is None else found.stored
    if element_bytes(ir.VectorType(vector.type).element_type) != element_bytes(found.place.element_type):
        yield f"the elements of {vector.type} and of {found.place.symbol} differ in size"
    yield from _part(found.place)
    yield from _length(op, vector, target)


def read(op: ir.Operation, target: Core) -> Faults:
    place = Place.take(iter(operands_of(op)))
    if str(place.element_type) != "i32":
        yield f"it reads an i32, and {place.symbol} holds {place.element_type}"
    yield from _part(place)


def one_type(op: ir.Operation, target: Core) -> Faults:
    if any(operand.type != op.result.type for operand in operands_of(op)):
        yield "its operands and its result must have one type"


def one_width(op: ir.Operation, target: Core) -> Faults:
    if width_of(op.operands[0]) != width_of(op.operands[1]):
        yield "its vectors must have one length"


def rotate(op: ir.Operation, target: Core) -> Faults:
    yield from _length(op, op.result, target)
    if read_int(op, "by") > read_int(op, "length"):
        yield "it cannot rotate by more than its length"


def shuffle(op: ir.Operation, target: Core) -> Faults:
    if op.operands[0].type != op.result.type:
        yield "its result must have the type of its first operand"


def call(op: ir.Operation, target: Core) -> Faults:
    if not read_symbol(op, "callee").startswith(TILE_PREFIX):
        yield f"it can only call a compute tile, @{TILE_PREFIX}N"


def buffer(op: ir.Operation, target: Core) -> Faults:
    if not read_str(op, "sym_name").startswith(SYMBOL_PREFIX):
        yield f"a scratchpad buffer's name must start with {SYMBOL_PREFIX}, which is how the linker places it"
    if not BUFFER_TYPE.fullmatch(str(op.attributes["type"])):
        yield f"a scratchpad buffer is parts x elements, such as memref<2x64xf32>, not {op.attributes['type']}"
    if "initial_value" not in op.attributes or not ir.UnitAttr.isinstance(op.attributes["initial_value"]):
        yield "a scratchpad buffer must be `= uninitialized`"
    if "alignment" in op.attributes and not 0 < read_int(op, "alignment") <= target.spad_bytes:
        yield "its alignment is beyond the size of the scratchpad"


def loop(op: ir.Operation, target: Core) -> Faults:
    if not ir.IndexType.isinstance(op.operands[0].type):
        yield "its bounds must be indices"
    low, high, step = (Scalar.of(bound).known for bound in operands_of(op)[:3])
    if step is None or step < 1:
        yield "its step must be a positive constant"
    if None in (low, high) and in_compute_tile(op):
        yield "in a compute tile it needs constant bounds, because the tile is costed once"


def constant(op: ir.Operation, target: Core) -> Faults:
    value = op.attributes["value"]
    is_splat = ir.DenseElementsAttr.isinstance(value) and ir.DenseElementsAttr(value).is_splat
    if ir.VectorType.isinstance(op.result.type) and not is_splat:
        yield "a vector constant must have one value for all elements"


def division(op: ir.Operation, target: Core) -> Faults:
    if ir.IndexType.isinstance(op.result.type) and Scalar.of(op.operands[1]).known == 0:
        yield "it divides by zero"
