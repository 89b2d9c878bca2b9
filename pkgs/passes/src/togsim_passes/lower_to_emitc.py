"""Turns a skeleton into C++ for the timing engine's trace ABI."""

from collections.abc import Sequence

from attrs import frozen
from mlir import ir

from togsim_ir.op_table import OPS
from togsim_ir.operations import (
    body_of,
    by_name,
    emit,
    integers_of,
    operands_of,
    read_bool,
    read_int,
    read_ints,
    read_str,
    unstubbed,
)
from togsim_ir.signature import ENTRY, signature_of
from togsim_ir.tables import LOOKUP
from togsim_ir.trace_ops import DMA, DMA_AXES, MEMORY_BARRIER, READ_REGION, RUN_TILE, TRACE_ENTRY, USES_REGION
from togsim_ir.transfer import strided_axes
from togsim_passes.base import OpsByName, Pass, Precondition, before, replacing, run_upstream
from togsim_passes.preconditions import TRANSFERS_NOT_LOWERED
from togsim_passes.trace_arithmetic import limit_loop_bounds, lower_arithmetic, make_indices_signed, require_scalars

_PREAMBLE = (
    "typedef togsim_int int64_t;",
    "typedef unsigned long long uint64_t;",
    "#define TOGSIM_TRANSFER(...) togsim_transfer{__VA_ARGS__}",
    "#define TOGSIM_ARGUMENT(arguments, number) arguments[number]",
    'extern "C" const int togsim_trace_abi = TOGSIM_TRACE_ABI;',
    'extern "C" togsim_trace_fn togsim_trace;',
)
_ADDRESS_OF = "memref.extract_aligned_pointer_as_index"
_FLAGS = ("store", "accumulate", "indirect", "async")
_EVENTS = (DMA, READ_REGION, MEMORY_BARRIER, RUN_TILE, USES_REGION)
_NOT_IN_A_SKELETON = (
    *(name for name in OPS if name.startswith("togsim.") and name not in (*_EVENTS, LOOKUP)),
    *("func.call", "memref.get_global", "memref.global"),
)

type Argument = ir.Value | int | str


@frozen
class LowerToEmitc(Pass):
    """Afterwards the module is EmitC: one function, `togsim_trace`, that calls the engine in program order."""

    preconditions = (
        TRANSFERS_NOT_LOWERED,
        Precondition(_NOT_IN_A_SKELETON, after="build_skeleton"),
        Precondition(
            ("func.func",),
            after="build_skeleton",
            what="of a compute tile",
            when=lambda op, ops: read_str(op, "sym_name") != ENTRY,
        ),
    )

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        signature_of(module)
        limit_loop_bounds(ops)
        run_upstream(module, "lower-affine", "canonicalize")
        ops = by_name(module.operation)
        require_scalars(ops)
        helpers = lower_arithmetic(ops) + _lower_lookups(ops)
        (function,) = ops["func.func"]
        _lower_events(ops, _take_trace_signature(ops, function))
        make_indices_signed(function)
        with before(function):
            for line in (*_PREAMBLE, *helpers):
                emit("emitc.verbatim", attributes={"value": line})
        run_upstream(module, "convert-scf-to-emitc", "convert-arith-to-emitc", "reconcile-unrealized-casts")


def _call(callee: str, arguments: Sequence[Argument], results: Sequence[ir.Type] = ()) -> ir.Operation:
    """A C++ call. An integer or a string is written as it stands."""
    operands: list[ir.Value] = []
    spelled: list[ir.Attribute] = []
    for argument in arguments:
        if isinstance(argument, ir.Value):
            spelled.append(ir.IntegerAttr.get(ir.IndexType.get(), len(operands)))
            operands.append(argument)
        else:
            spelled.append(ir.Attribute.parse(f'#emitc.opaque<"{argument}">'))
    return emit("emitc.call_opaque", operands, results, {"callee": callee, "args": ir.ArrayAttr.get(spelled)})


def _lower_lookups(ops: OpsByName) -> list[str]:
    """Returns a C++ function for each table. A position outside it must not fault the simulator's process."""
    names, functions = dict[ir.Attribute, str](), []
    for op in replacing(ops[LOOKUP]):
        if (table := op.attributes["table"]) not in names:
            names[table], entries = f"togsim_table_{len(names)}", integers_of(table)
            body = f"static const int table[] = {{{', '.join(map(str, entries))}}};"
            body += f" return i < {len(entries)} ? table[i] : 0;"
            functions.append(f"static int64_t {names[table]}(uint64_t i) {{ {body} }}")
        op.result.replace_all_uses_with(_call(names[table], operands_of(op), [op.result.type]).result)
    return functions


def _take_trace_signature(ops: OpsByName, function: ir.Operation) -> ir.Value:
    """Trades the kernel's arguments for the ABI's two arguments, and returns the host."""
    block = unstubbed(body_of(function))
    types = [ir.Type.parse(f'!emitc.ptr<!emitc.opaque<"const {name}">>') for name in ("togsim_host", "togsim_int")]
    count = len(block.arguments)
    host: ir.Value = block.add_argument(types[0], function.location)
    addresses = block.add_argument(types[1], function.location)
    for op in replacing(ops[_ADDRESS_OF]):
        number = ir.BlockArgument(op.operands[0]).arg_number
        op.result.replace_all_uses_with(_call("TOGSIM_ARGUMENT", [addresses, number], [op.result.type]).result)
    with ir.InsertionPoint.at_block_begin(block), function.location:
        for number in range(count):
            if ir.IndexType.isinstance((scalar := block.arguments[number]).type):
                scalar.replace_all_uses_with(_call("TOGSIM_ARGUMENT", [addresses, number], [scalar.type]).result)
    for _ in range(count):
        block.erase_argument(0)
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(types, []))
    if "sym_visibility" in function.attributes:
        del function.attributes["sym_visibility"]
    function.attributes["sym_name"] = ir.StringAttr.get(TRACE_ENTRY)
    return host


def _lower_events(ops: OpsByName, host: ir.Value) -> None:
    for op in replacing(ops[DMA]):
        address, region, offset_region, tag, *bounds = operands_of(op)
        flags = " | ".join(f"TOGSIM_DMA_{flag.upper()}" for flag in _FLAGS if read_bool(op, flag)) or 0
        fields: list[Argument] = [address, *read_ints(op, "extents"), *bounds[: 2 * DMA_AXES]]
        given = dict(zip(strided_axes(op), bounds[2 * DMA_AXES :], strict=True))
        fields += [given.get(axis, stride) for axis, stride in enumerate(read_ints(op, "dram_strides"))]
        fields += [read_int(op, "element_bytes"), read_int(op, "lane_axis"), flags]
        fields += [region, offset_region, read_int(op, "shared_axes"), tag]
        fields += [read_int(op, "idle_lanes")] if "idle_lanes" in op.attributes else []
        transfer = _call("TOGSIM_TRANSFER", fields, [ir.Type.parse('!emitc.opaque<"togsim_transfer">')])
        _call("togsim_dma", [host, transfer.result])
    for op in replacing(ops[USES_REGION]):
        _call("togsim_uses", [host, op.operands[0], int(read_bool(op, "writes"))])
    for op in replacing(ops[READ_REGION]):
        op.result.replace_all_uses_with(_call("togsim_read", [host, op.operands[0]], [op.result.type]).result)
    for op in replacing(ops[RUN_TILE]):
        _call("togsim_compute", [host, read_int(op, "tile")])
    for op in replacing(ops[MEMORY_BARRIER]):
        _call("togsim_memory_barrier", [host, op.operands[0]])
