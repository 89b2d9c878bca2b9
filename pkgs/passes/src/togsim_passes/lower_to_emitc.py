"""Turns a skeleton into C++ for the timing engine's trace ABI."""

from collections.abc import Mapping, Sequence

from attrs import frozen
from mlir import ir

from togsim_ir.operations import (
    body_of,
    by_name,
    descendants,
    emit,
    emit_value,
    integer_type,
    operands_of,
    read_bool,
    read_int,
    read_ints,
    unstubbed,
    values_defined_by,
)
from togsim_ir.transfer import strided_axes
from togsim_ir.verifier import place_of
from togsim_isa_gemmini.descriptor import RANK
from togsim_passes.base import Pass, before, replacing, run_upstream
from togsim_passes.trace_ops import DMA, MEMORY_BARRIER, RUN_TILE, USES_REGION
from togsim_target import Error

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
_SIGNED_LESS, _SIGNED_GREATER = 2, 4

type Ops = Mapping[str, Sequence[ir.Operation]]
type Argument = ir.Value | int | str


@frozen
class LowerToEmitc(Pass):
    """Afterwards the module is EmitC: one function, `togsim_trace`, that calls the engine in program order."""

    def run(self, module: ir.Module) -> None:
        run_upstream(module, "lower-affine", "canonicalize")
        ops = by_name(module.operation)
        _require_skeleton(ops)
        for name, predicate in (("arith.minsi", _SIGNED_LESS), ("arith.maxsi", _SIGNED_GREATER)):
            for op in replacing(ops[name]):
                wins = emit_value("arith.cmpi", operands_of(op), integer_type(1), {"predicate": predicate})
                op.result.replace_all_uses_with(emit_value("arith.select", [wins, *operands_of(op)], op.result.type))
        (function,) = ops["func.func"]
        _lower_events(ops, _take_trace_signature(ops, function))
        _make_indices_signed(function)
        with before(function):
            for line in _PREAMBLE:
                emit("emitc.verbatim", attributes={"value": line})
        run_upstream(module, "convert-scf-to-emitc", "convert-arith-to-emitc", "reconcile-unrealized-casts")


def _require_skeleton(ops: Ops) -> None:
    """The kernel's buffers are about to go, and an op that still used one would crash MLIR."""
    kept = (DMA, MEMORY_BARRIER, RUN_TILE, USES_REGION, _ADDRESS_OF, "func.func", "func.return")
    for name, found in ops.items():
        if name not in kept and not name.startswith(("arith.", "scf.")):
            raise Error(f"{place_of(found[0])}{name} has no place in a trace; run build_skeleton first")
    if len(ops["func.func"]) != 1:
        raise Error(f"a skeleton is one function, and this module has {len(ops['func.func'])}")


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


def _take_trace_signature(ops: Ops, function: ir.Operation) -> ir.Value:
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
    function.attributes["sym_name"] = ir.StringAttr.get("togsim_trace")
    return host


def _lower_events(ops: Ops, host: ir.Value) -> None:
    for op in replacing(ops[DMA]):
        address, region, offset_region, tag, *bounds = operands_of(op)
        flags = " | ".join(f"TOGSIM_DMA_{flag.upper()}" for flag in _FLAGS if read_bool(op, flag)) or 0
        fields: list[Argument] = [address, *read_ints(op, "extents"), *bounds[: 2 * RANK]]
        given = dict(zip(strided_axes(op), bounds[2 * RANK :], strict=True))
        fields += [given.get(axis, stride) for axis, stride in enumerate(read_ints(op, "dram_strides"))]
        fields += [read_int(op, "element_bytes"), read_int(op, "lane_axis"), flags]
        fields += [region, offset_region, read_int(op, "shared_axes"), tag]
        transfer = _call("TOGSIM_TRANSFER", fields, [ir.Type.parse('!emitc.opaque<"togsim_transfer">')])
        _call("togsim_dma", [host, transfer.result])
    for op in replacing(ops[USES_REGION]):
        _call("togsim_uses", [host, op.operands[0], int(read_bool(op, "writes"))])
    for op in replacing(ops[RUN_TILE]):
        _call("togsim_compute", [host, read_int(op, "tile")])
    for op in replacing(ops[MEMORY_BARRIER]):
        _call("togsim_memory_barrier", [host, op.operands[0]])


def _make_indices_signed(function: ir.Operation) -> None:
    """EmitC would make an index a size_t, and clamps go negative."""
    for op in descendants(function):
        for value in values_defined_by(op):
            if ir.IndexType.isinstance(value.type):
                value.set_type(integer_type(64))
                if op.name == "arith.constant":
                    op.attributes["value"] = ir.IntegerAttr.get(integer_type(64), read_int(op, "value"))
