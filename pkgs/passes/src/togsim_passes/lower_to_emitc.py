"""Turns a skeleton into C++ for the timing engine's trace ABI."""

from collections.abc import Sequence

from attrs import frozen
from mlir import ir

from togsim_ir.operations import (
    body_of,
    descendants,
    emit,
    emit_value,
    find,
    integer_type,
    operands_of,
    read_bool,
    read_int,
    read_ints,
    unstubbed,
    values_defined_by,
)
from togsim_isa_gemmini.descriptor import RANK
from togsim_passes.base import Pass, before, replace_each, run_upstream
from togsim_passes.trace_ops import DMA, MEMORY_BARRIER, RUN_TILE, USES_REGION

_PREAMBLE = (
    "typedef togsim_int int64_t;",
    "typedef unsigned long long uint64_t;",
    "#define TOGSIM_TRANSFER(...) togsim_transfer{__VA_ARGS__}",
    "#define TOGSIM_ARGUMENT(arguments, number) arguments[number]",
    'extern "C" const int togsim_trace_abi = TOGSIM_TRACE_ABI;',
    'extern "C" togsim_trace_fn togsim_trace;',
)
_FLAGS = ("store", "accumulate", "indirect", "async")
_SIGNED_LESS, _SIGNED_GREATER = 2, 4

type Argument = ir.Value | int | str


@frozen
class LowerToEmitc(Pass):
    """Afterwards the module is EmitC: one function, `togsim_trace`, that calls the engine in program order."""

    def run(self, module: ir.Module) -> None:
        run_upstream(module, "lower-affine", "canonicalize")
        for name, predicate in (("arith.minsi", _SIGNED_LESS), ("arith.maxsi", _SIGNED_GREATER)):
            for op in replace_each(module, name):
                wins = emit_value("arith.cmpi", operands_of(op), integer_type(1), {"predicate": predicate})
                op.result.replace_all_uses_with(emit_value("arith.select", [wins, *operands_of(op)], op.result.type))
        (function,) = find(module.operation, "func.func")
        _lower_events(module, _take_trace_signature(module, function))
        _make_indices_signed(function)
        with before(function):
            for line in _PREAMBLE:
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


def _take_trace_signature(module: ir.Module, function: ir.Operation) -> ir.Value:
    """Trades the buffers for the ABI's two arguments, and returns the host."""
    block = unstubbed(body_of(function))
    types = [ir.Type.parse(f'!emitc.ptr<!emitc.opaque<"const {name}">>') for name in ("togsim_host", "togsim_int")]
    buffers = len(block.arguments)
    host: ir.Value = block.add_argument(types[0], function.location)
    addresses = block.add_argument(types[1], function.location)
    for op in replace_each(module, "memref.extract_aligned_pointer_as_index"):
        number = ir.BlockArgument(op.operands[0]).arg_number
        op.result.replace_all_uses_with(_call("TOGSIM_ARGUMENT", [addresses, number], [op.result.type]).result)
    for _ in range(buffers):
        block.erase_argument(0)
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(types, []))
    function.attributes["sym_name"] = ir.StringAttr.get("togsim_trace")
    return host


def _lower_events(module: ir.Module, host: ir.Value) -> None:
    for op in replace_each(module, DMA):
        address, region, offset_region, tag, *bounds = operands_of(op)
        flags = " | ".join(f"TOGSIM_DMA_{flag.upper()}" for flag in _FLAGS if read_bool(op, flag)) or 0
        fields: list[Argument] = [address, *read_ints(op, "extents"), *bounds[:RANK], *bounds[RANK:]]
        fields += [*read_ints(op, "dram_strides"), read_int(op, "element_bytes"), read_int(op, "lane_axis"), flags]
        fields += [region, offset_region, read_int(op, "shared_axes"), tag]
        transfer = _call("TOGSIM_TRANSFER", fields, [ir.Type.parse('!emitc.opaque<"togsim_transfer">')])
        _call("togsim_dma", [host, transfer.result])
    for op in replace_each(module, USES_REGION):
        _call("togsim_uses", [host, op.operands[0], int(read_bool(op, "writes"))])
    for op in replace_each(module, RUN_TILE):
        _call("togsim_compute", [host, read_int(op, "tile")])
    for op in replace_each(module, MEMORY_BARRIER):
        _call("togsim_memory_barrier", [host, op.operands[0]])


def _make_indices_signed(function: ir.Operation) -> None:
    """EmitC would make an index a size_t, and clamps go negative."""
    for op in descendants(function):
        for value in values_defined_by(op):
            if ir.IndexType.isinstance(value.type):
                value.set_type(integer_type(64))
                if op.name == "arith.constant":
                    op.attributes["value"] = ir.IntegerAttr.get(integer_type(64), read_int(op, "value"))
