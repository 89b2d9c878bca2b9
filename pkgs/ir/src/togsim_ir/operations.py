"""The one typed doorway to MLIR's generic operations."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from mlir import ir

from togsim_target import Error

type AttributeLike = ir.Attribute | bool | int | str | tuple[int, ...]


def unstubbed(binding: object) -> Any:
    """For the parts of the bindings that their type stubs leave out."""
    return binding


@contextmanager
def mlir_errors() -> Iterator[None]:
    """Turns MLIR's diagnostics into our own kind of error."""
    try:
        yield
    except unstubbed(ir).MLIRError as error:
        raise Error(str(error)) from error


@contextmanager
def mlir_context() -> Iterator[ir.Context]:
    """A fresh context that admits the togsim ops."""
    with ir.Context() as context, ir.Location.unknown():
        context.allow_unregistered_dialects = True
        context.enable_multithreading(False)
        yield context


def integer_type(bits: int) -> ir.Type:
    return ir.IntegerType.get_signless(bits)


def attribute(value: AttributeLike) -> ir.Attribute:
    if isinstance(value, bool):
        return ir.BoolAttr.get(value)
    if isinstance(value, int):
        return ir.IntegerAttr.get(integer_type(64), value)
    if isinstance(value, str):
        return ir.StringAttr.get(value)
    if isinstance(value, tuple):
        return ir.DenseI64ArrayAttr.get(list(value))
    return value


def emit(
    name: str,
    operands: Sequence[ir.Value] = (),
    results: Sequence[ir.Type] = (),
    attributes: Mapping[str, AttributeLike] | None = None,
    regions: int = 0,
) -> ir.Operation:
    """Creates an operation at the current insertion point and location."""
    named = {key: attribute(value) for key, value in (attributes or {}).items()}
    return ir.Operation.create(name, list(results), list(operands), named, regions=regions).operation


def emit_value(
    name: str, operands: Sequence[ir.Value], result: ir.Type, attributes: Mapping[str, AttributeLike] | None = None
) -> ir.Value:
    """Creates an operation with one result, and returns that."""
    return emit(name, operands, [result], attributes).result


def new_block(op: ir.Operation, arguments: Sequence[ir.Type] = (), region: int = 0) -> ir.Block:
    return ir.Block.create_at_start(op.regions[region], list(arguments))


def body_of(op: ir.Operation) -> ir.Block:
    return op.regions[0].blocks[0]


def _items(sequence: Any) -> list[Any]:
    """Iterating over one of the bindings' sequences ends in a C++ exception, which costs more than all the rest."""
    return [sequence[position] for position in range(len(sequence))]


def operands_of(op: ir.Operation) -> list[ir.Value]:
    return _items(op.operands)


def producer_of(value: ir.Value) -> ir.Operation | None:
    """The operation that defines a value; None for a block's argument."""
    owner = value.owner
    return None if isinstance(owner, ir.Block) else unstubbed(owner).operation


def descendants(op: ir.Operation) -> list[ir.Operation]:
    """Every operation inside this one, each before its own children."""
    found: list[ir.Operation] = []

    def note(each: ir.Operation) -> Any:
        found.append(each)
        return unstubbed(ir).WalkResult.ADVANCE

    unstubbed(op).walk(note, unstubbed(ir).WalkOrder.PRE_ORDER)
    return found[1:]


def find(op: ir.Operation, *names: str) -> list[ir.Operation]:
    return [child for child in descendants(op) if child.name in names]


def by_name(op: ir.Operation) -> defaultdict[str, list[ir.Operation]]:
    """What `find` would give for each name. A walk is the dearest part of most passes, so they share one."""
    found: defaultdict[str, list[ir.Operation]] = defaultdict(list)
    for child in descendants(op):
        found[child.name].append(child)
    return found


def values_defined_by(op: ir.Operation) -> list[ir.Value]:
    """Its results, and the arguments of its blocks."""
    blocks = [block for region in _items(op.regions) for block in _items(region.blocks)]
    return [*_items(op.results), *(argument for block in blocks for argument in _items(block.arguments))]


def read_int(op: ir.Operation, name: str) -> int:
    return int(ir.IntegerAttr(op.attributes[name]).value)


def read_bool(op: ir.Operation, name: str) -> bool:
    return bool(ir.BoolAttr(op.attributes[name]).value)


def read_str(op: ir.Operation, name: str) -> str:
    return str(ir.StringAttr(op.attributes[name]).value)


def read_ints(op: ir.Operation, name: str) -> tuple[int, ...]:
    return tuple(_items(ir.DenseI64ArrayAttr(op.attributes[name])))
