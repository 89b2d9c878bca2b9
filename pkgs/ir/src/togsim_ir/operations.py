"""Typed helpers that create, walk and read MLIR's generic operations."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from mlir import ir

from togsim_ir.context import require_context
from togsim_target import Error

type AttributeLike = ir.Attribute | bool | int | str | tuple[int, ...]
type Constants = dict[tuple[ir.Type, int], ir.Value]

_shared: ContextVar[tuple[ir.Block, Constants] | None] = ContextVar("shared", default=None)


def unstubbed(binding: object) -> Any:
    """For the parts of the bindings that their type stubs leave out."""
    return binding


def integer_type(bits: int) -> ir.Type:
    return ir.IntegerType.get_signless(bits, require_context())


def index_type() -> ir.Type:
    return ir.IndexType.get(require_context())


def attribute(value: AttributeLike) -> ir.Attribute:
    """The MLIR attribute for a Python value. An integer becomes an i64, and a tuple an array of them."""
    if isinstance(value, ir.Attribute):
        return value
    require_context()
    if isinstance(value, bool):
        return ir.BoolAttr.get(value)
    if isinstance(value, str):
        return ir.StringAttr.get(value)
    try:
        if isinstance(value, int):
            return ir.IntegerAttr.get(integer_type(64), value)
        return ir.DenseI64ArrayAttr.get(list(value))
    except TypeError:
        raise Error(f"an attribute is a bool, a string, a 64-bit integer or a tuple of those, not {value!r}") from None


def emit(
    name: str,
    operands: Sequence[ir.Value] = (),
    results: Sequence[ir.Type] = (),
    attributes: Mapping[str, AttributeLike] | None = None,
    regions: int = 0,
) -> ir.Operation:
    """Creates an operation at the current insertion point and location."""
    try:
        position = ir.InsertionPoint.current
    except ValueError:
        require_context()
        raise Error(f"there is nowhere to put {name}; emit it inside `before(op)` or a `replace_each` loop") from None
    named = {key: attribute(value) for key, value in (attributes or {}).items()}
    return ir.Operation.create(name, list(results), list(operands), named, regions=regions, ip=position).operation


def emit_value(
    name: str, operands: Sequence[ir.Value], result: ir.Type, attributes: Mapping[str, AttributeLike] | None = None
) -> ir.Value:
    """Creates an operation with one result, and returns that."""
    return emit(name, operands, [result], attributes).result


def constant(kind: ir.Type, number: int) -> ir.Value:
    """An integer or an index. Within `sharing_constants`, it may be one that was made before."""
    if (shared := _shared.get()) is None:
        return emit_value("arith.constant", [], kind, {"value": ir.IntegerAttr.get(kind, number)})
    block, made = shared
    if (value := made.get((kind, number))) is None:
        with ir.InsertionPoint.at_block_begin(block):
            value = emit_value("arith.constant", [], kind, {"value": ir.IntegerAttr.get(kind, number)})
        made[kind, number] = value
    return value


@contextmanager
def sharing_constants(block: ir.Block, made: Constants) -> Iterator[None]:
    """For new ops in or below a block, whose constants go to its start. Most ops would otherwise be constants."""
    token = _shared.set((block, made))
    try:
        yield
    finally:
        _shared.reset(token)


def new_block(op: ir.Operation, arguments: Sequence[ir.Type] = (), region: int = 0) -> ir.Block:
    return ir.Block.create_at_start(op.regions[region], list(arguments))


def body_of(op: ir.Operation) -> ir.Block:
    return op.regions[0].blocks[0]


def items_of(sequence: Any) -> list[Any]:
    """One of the bindings' sequences as a list. Iterating over it would end in a C++ exception, which is slow."""
    return [sequence[position] for position in range(len(sequence))]


def operands_of(op: ir.Operation) -> list[ir.Value]:
    return items_of(op.operands)


def results_of(op: ir.Operation) -> list[ir.Value]:
    return items_of(op.results)


def attributes_of(op: ir.Operation) -> dict[str, ir.Attribute]:
    return {each.name: each.attr for each in items_of(op.attributes)}


def children_of(block: ir.Block) -> list[ir.Operation]:
    return [unstubbed(op).operation for op in block.operations]


def terminator_of(block: ir.Block) -> ir.Operation:
    last: ir.Operation = unstubbed(block.operations[len(block.operations) - 1]).operation
    return last


def ancestors(op: ir.Operation) -> list[ir.Operation]:
    """The operations around this one, innermost first."""
    found: list[ir.Operation] = []
    while (parent := op.parent) is not None:
        found.append(op := unstubbed(parent).operation)
    return found


def is_used(op: ir.Operation) -> bool:
    """Whether any of its results is an operand."""
    return any(next(iter(result.uses), None) is not None for result in results_of(op))


def producer_of(value: ir.Value) -> ir.Operation | None:
    """The operation that defines a value; None for a block's argument."""
    owner = value.owner
    return None if isinstance(owner, ir.Block) else unstubbed(owner).operation


def owner_of(value: ir.Value) -> ir.Operation:
    """The operation that defines a value, as its result or as an argument of one of its blocks."""
    owner = unstubbed(value.owner)
    found: ir.Operation = unstubbed(owner.owner if isinstance(owner, ir.Block) else owner).operation
    return found


def descendants(op: ir.Operation | ir.Module, children_first: bool = False) -> list[ir.Operation]:
    """Every operation inside this one, in the order of the text. With `children_first`, each follows its regions."""
    require_context()
    found: list[ir.Operation] = []

    advance, order = unstubbed(ir).WalkResult.ADVANCE, unstubbed(ir).WalkOrder

    def note(each: ir.Operation) -> Any:
        found.append(each)
        return advance

    unstubbed(op).operation.walk(note, order.POST_ORDER if children_first else order.PRE_ORDER)
    return found[:-1] if children_first else found[1:]


def find(op: ir.Operation | ir.Module, *names: str) -> list[ir.Operation]:
    """The operations inside this one that have one of these names."""
    return [child for child in descendants(op) if child.name in names]


def by_name(op: ir.Operation) -> defaultdict[str, list[ir.Operation]]:
    """What `find` would give for each name. A walk is the slowest part of most passes, so they share one."""
    found: defaultdict[str, list[ir.Operation]] = defaultdict(list)
    for child in descendants(op):
        found[child.name].append(child)
    return found


def values_defined_by(op: ir.Operation) -> list[ir.Value]:
    """Its results, and the arguments of its blocks."""
    blocks = [block for region in items_of(op.regions) for block in items_of(region.blocks)]
    return [*items_of(op.results), *(argument for block in blocks for argument in items_of(block.arguments))]


def read_int(op: ir.Operation, name: str) -> int:
    return int(unstubbed(op.attributes[name]).value)


def read_bool(op: ir.Operation, name: str) -> bool:
    return bool(ir.BoolAttr(op.attributes[name]).value)


def read_str(op: ir.Operation, name: str) -> str:
    return str(ir.StringAttr(op.attributes[name]).value)


def read_ints(op: ir.Operation, name: str) -> tuple[int, ...]:
    return integers_of(op.attributes[name])


def read_symbol(op: ir.Operation, name: str) -> str:
    return str(ir.FlatSymbolRefAttr(op.attributes[name]).value)


def integers_of(array: ir.Attribute) -> tuple[int, ...]:
    return tuple(items_of(ir.DenseI64ArrayAttr(array)))


def require_op(op: ir.Operation, *names: str) -> None:
    """Guards a typed view, such as `Transfer.read`, against another kind of op."""
    require_context()
    if op.operation.name not in names:
        raise Error(f"expected {' or '.join(names)}, and this op is {op.operation.name}")


def text_of(op: ir.Operation, **options: bool) -> str:
    """The printer hands over one token at a time, and bytes are quicker to collect than strings."""
    text: bytes = unstubbed(op).get_asm(binary=True, assume_verified=True, **options)
    return text.decode()
