"""A module's entry function: which stage of lowering it shows, and what a launch must give it."""

from enum import Enum

from attrs import frozen
from mlir import ir

from togsim_ir.diagnostics import error_at
from togsim_ir.operations import body_of, children_of, items_of, read_str, terminator_of
from togsim_ir.schema import DRAM_TYPE
from togsim_ir.trace_ops import TRACE_ENTRY

ENTRY = "kernel"


class Stage(Enum):
    """How far a module has been lowered. Each value is the op and the name of its entry function."""

    KERNEL = ("func.func", ENTRY)
    LLVM = ("llvm.func", ENTRY)
    EMITC = ("func.func", TRACE_ENTRY)


def entry_of(module: ir.Module) -> tuple[Stage, ir.Operation]:
    """The module's stage and its entry function."""
    functions = (op for op in children_of(module.body) if op.name in ("func.func", "llvm.func"))
    named = {(op.name, read_str(op, "sym_name")): op for op in functions}
    for stage in Stage:
        if (function := named.get(stage.value)) is not None:
            return stage, function
    raise error_at(module.operation, f"the module has no function named {ENTRY}; write `func.func @{ENTRY}(...)`")


@frozen
class DramBuffer:
    """A buffer argument. `element_type` is MLIR's name, such as `i32`. `elements` is 0 if any size will do."""

    element_type: str
    elements: int


@frozen
class Signature:
    """What a launch passes to a kernel: the address of each of `buffers`, and then `indices` numbers."""

    buffers: tuple[DramBuffer, ...]
    indices: int


def signature_of(module: ir.Module) -> Signature:
    """The signature of a verified kernel. Refuses one that cannot be launched, because it takes or returns vectors."""
    stage, function = entry_of(module)
    if stage is not Stage.KERNEL:
        raise error_at(function, f"this module is already lowered to {stage.name}; give the kernel's own IR")
    types = [argument.type for argument in items_of(body_of(function).arguments)]
    buffers = [ir.MemRefType(each) for each in types if DRAM_TYPE.fullmatch(str(each))]
    indices = sum(ir.IndexType.isinstance(each) for each in types)
    if len(buffers) + indices < len(types) or len(terminator_of(body_of(function)).operands):
        raise error_at(function, "to be launched, a kernel takes only DRAM buffers and indices, and returns nothing")
    return Signature(tuple(DramBuffer(str(each.element_type), each.shape[0]) for each in buffers), indices)
