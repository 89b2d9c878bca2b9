"""Checks a module against `op_table`, and against the rules for a module as a whole."""

import math
from collections.abc import Iterable, Sequence

from mlir import ir

from togsim_ir.context import require_module
from togsim_ir.control import in_compute_tile
from togsim_ir.diagnostics import error_at, mlir_errors
from togsim_ir.dtypes import element_bytes
from togsim_ir.op_table import OPS
from togsim_ir.operations import (
    attributes_of,
    body_of,
    children_of,
    descendants,
    items_of,
    operands_of,
    read_str,
    results_of,
    unstubbed,
    values_defined_by,
)
from togsim_ir.schema import (
    BUFFER_TYPE,
    DRAM_TYPE,
    REGISTER_TYPE,
    VECTOR_TYPE,
    Faults,
    Kind,
    OpDefinition,
    Regions,
    Scope,
)
from togsim_ir.signature import ENTRY, Stage, entry_of
from togsim_ir.trace_ops import TILE_PREFIX
from togsim_target import Core, suggestion

# No pass reads a module of these stages, so it is enough that MLIR accepts it and that its ops start so.
_FINAL_OPS = {Stage.LLVM: ("llvm.",), Stage.EMITC: ("emitc.", "func.func", "func.return")}


def verify(module: ir.Module, target: Core) -> None:
    """Raises an Error, with its line, for the first op that breaks a rule of MLIR's or of ours."""
    require_module(module)
    with mlir_errors(module.operation):
        module.operation.verify()
        _verify_ops(module, target)


def verify_limits(module: ir.Module, target: Core) -> None:
    """For well-formed ops: the ranges of the togsim ops' attributes, and the rules that depend on sizes."""
    for op in descendants(module.operation):
        if (name := op.name).startswith("togsim.") or name == "memref.global":
            _refuse(op, _attribute_faults(op, OPS[name]))
            for rule in OPS[name].rules:
                _refuse(op, rule(op, target))


def unknown_op_fault(name: str) -> str:
    """What to say of an op that is not in the table."""
    reason = "there is no such op" if name.startswith("togsim.") else "togsim cannot lower this op"
    return f"{name}: {reason}.{suggestion(name, OPS)} docs/ir.md lists the ops."


def _refuse(op: ir.Operation, faults: Faults) -> None:
    for fault in faults:
        raise error_at(op, f"{op.name}: {fault}")


def _verify_ops(module: ir.Module, target: Core) -> None:
    stage, entry = entry_of(module)
    ops = descendants(module.operation)
    if stage in _FINAL_OPS:
        for op in ops:
            if not op.name.startswith(_FINAL_OPS[stage]):
                raise error_at(op, f"{op.name}: it has no place in a module that is lowered to {stage.name}")
        return
    _refuse(module.operation, _attribute_faults(module.operation, OpDefinition()))
    top_level, terminators, register_types = children_of(module.body), set[ir.Operation](), set[ir.Type]()
    at_top = set(top_level)
    for op in ops:
        if (definition := OPS.get(op.name)) is None:
            raise error_at(op, unknown_op_fault(op.name))
        if not _is_in_scope(op, definition.scope, op in at_top, op in terminators):
            raise error_at(op, f"{op.name}: it must stand {definition.scope.value}")
        _refuse(op, _attribute_faults(op, definition))
        if definition.operands is not None:
            _refuse(op, _value_faults(op, definition))
        if len(op.regions) or definition.regions.count:
            _refuse(op, _region_faults(op, definition.regions, terminators))
        _refuse(op, _type_faults(op, register_types))
    for op in top_level:
        for rule in OPS[op.name].rules:
            _refuse(op, rule(op, target))
    _refuse(entry, _kernel_faults(entry))
    _verify_tile_functions(op for op in top_level if op.name == "func.func" and op != entry)
    _verify_fit([op for op in top_level if op.name == "memref.global"], target)
    for op in ops:
        for rule in () if op in at_top else OPS[op.name].rules:
            _refuse(op, rule(op, target))


def _is_in_scope(op: ir.Operation, scope: Scope, at_top: bool, ends_a_region: bool) -> bool:
    if at_top or scope is Scope.MODULE:
        return at_top and scope is Scope.MODULE
    if scope is Scope.CONTROL:
        return not in_compute_tile(op)
    return scope is not Scope.BLOCK_END or ends_a_region


def _attribute_faults(op: ir.Operation, definition: OpDefinition) -> Faults:
    given = attributes_of(op)
    for name, value in given.items():
        if (kind := definition.required.get(name) or definition.optional.get(name)) is None:
            yield f"it takes no attribute {name}.{suggestion(name, [*definition.required, *definition.optional])}"
        elif not kind.admits(value):
            yield f"its attribute {name} must {kind.description}, and is {value}"
    for name in definition.required:
        if name not in given:
            yield f"it lacks the attribute {name}"


def _value_faults(op: ir.Operation, definition: OpDefinition) -> Faults:
    operands = [pair for run in definition.operands or () for _ in range(run.times(op)) for pair in run.kinds.items()]
    yield from _mismatches("operand", operands_of(op), operands)
    yield from _mismatches("result", results_of(op), [("result", kind) for kind in definition.results or ()])


def _mismatches(noun: str, values: Sequence[ir.Value], wanted: Sequence[tuple[str, Kind[ir.Value]]]) -> Faults:
    if len(values) != len(wanted):
        yield f"it must have {_counted(len(wanted), noun)}, and has {len(values)}"
    for number, (value, (role, kind)) in enumerate(zip(values, wanted, strict=True)):
        if not kind.admits(value):
            yield f"its {role} must {kind.description} ({noun} {number}, of type {value.type})"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _region_faults(op: ir.Operation, wanted: Regions, terminators: set[ir.Operation]) -> Faults:
    """Also adds the op that ends each region to `terminators`."""
    regions, least = items_of(op.regions), wanted.count - wanted.optional
    if not least <= len(regions) <= wanted.count:
        at_most = "at most " * bool(wanted.optional)
        yield f"it must have {at_most}{_counted(wanted.count, 'region')}, and has {len(regions)}"
    for number, region in enumerate(regions):
        # MLIR's own ops keep a region that is absent as an empty one.
        if number >= least and wanted.arguments is None and not len(region.blocks):
            continue
        if not wanted.terminator:
            yield "its region must be empty"
        if len(region.blocks) != 1:
            yield f"its region must be one block that ends with {wanted.terminator}"
        block = region.blocks[0]
        last = block.operations[len(block.operations) - 1].operation if len(block.operations) else None
        if last is None or last.name != wanted.terminator:
            yield f"its region must end with {wanted.terminator}"
        terminators.add(unstubbed(last))
        if wanted.arguments not in (None, tuple(str(argument.type) for argument in items_of(block.arguments))):
            yield f"its region's arguments must be ({', '.join(wanted.arguments or ())})"


def _type_faults(op: ir.Operation, register_types: set[ir.Type]) -> Faults:
    """`register_types` remembers the types that have passed, since printing a type is slow."""
    for value in values_defined_by(op):
        if (kind := value.type) in register_types:
            continue
        if REGISTER_TYPE.fullmatch(str(kind)):
            register_types.add(kind)
        elif not (op.name == "func.func" and DRAM_TYPE.fullmatch(str(kind))) and not (
            op.name == "memref.get_global" and BUFFER_TYPE.fullmatch(str(kind))
        ):
            yield f"togsim cannot lower a value of type {kind} here; docs/ir.md lists the types"


def _kernel_faults(function: ir.Operation) -> Faults:
    types = [str(argument.type) for argument in items_of(body_of(function).arguments)]
    while types and DRAM_TYPE.fullmatch(types[0]):
        types.pop(0)
    for kind in types:
        if kind != "index" and not VECTOR_TYPE.fullmatch(kind):
            yield f"the arguments of {ENTRY} are DRAM buffers and then indices, so {kind} is out of place"
    for value in operands_of(children_of(body_of(function))[-1]):
        if not VECTOR_TYPE.fullmatch(str(value.type)):
            yield f"{ENTRY} cannot return {value.type}; store results to a DRAM buffer"


def _verify_tile_functions(functions: Iterable[ir.Operation]) -> None:
    for number, function in enumerate(functions):
        returns = len(children_of(body_of(function))[-1].operands)
        if read_str(function, "sym_name") != f"{TILE_PREFIX}{number}" or returns:
            raise error_at(
                function,
                f"func.func: besides {ENTRY}, a module holds only compute tiles, which are numbered in order and "
                f"return nothing; expected @{TILE_PREFIX}{number}",
            )


def _verify_fit(buffers: Iterable[ir.Operation], target: Core) -> None:
    needed = 0
    for op in buffers:
        memref = ir.MemRefType(ir.TypeAttr(op.attributes["type"]).value)
        needed += math.prod(memref.shape) * element_bytes(memref.element_type)
        if needed > target.spad_bytes:
            raise error_at(
                op,
                f"memref.global: the buffers up to this one need {needed} bytes, and target {target.name} has "
                f"{target.spad_bytes} bytes of scratchpad",
            )
