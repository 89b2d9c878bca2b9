"""Loops, branches and compute tiles, written as Python callbacks and blocks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

from mlir import ir

from togsim_ir.operations import ancestors, emit, new_block, read_str
from togsim_ir.scalars import Condition, Scalar
from togsim_ir.trace_ops import TILE_PREFIX

COMPUTE = "togsim.compute"
END = "togsim.end"


def fold(
    count: int, initial: Sequence[ir.Value], body: Callable[[Scalar, Sequence[ir.Value]], Sequence[ir.Value]]
) -> Sequence[ir.Value]:
    """Runs `body(i, values)` for each i below a positive `count`, handing its results on to the next iteration."""
    if count == 1:
        return body(Scalar(0), initial)
    types = [value.type for value in initial]
    loop = emit("scf.for", [Scalar(0).value, Scalar(count).value, Scalar(1).value, *initial], types, regions=1)
    block = new_block(loop, [ir.IndexType.get(), *types])
    counter, *carried = (block.arguments[position] for position in range(1 + len(types)))
    with ir.InsertionPoint(block):
        emit("scf.yield", body(Scalar(counter), carried))
    return [loop.results[position] for position in range(len(types))]


@contextmanager
def repeat_between(first: Scalar, end: Scalar) -> Iterator[Scalar]:
    """A loop from `first` up to `end`; a single iteration needs no loop."""
    if first.known is not None and end.known == first.known + 1:
        yield first
        return
    loop = emit("scf.for", [first.value, end.value, Scalar(1).value], regions=1)
    block = new_block(loop, [ir.IndexType.get()])
    with ir.InsertionPoint(block):
        yield Scalar(block.arguments[0])
        emit("scf.yield")


def repeat(count: int) -> AbstractContextManager[Scalar]:
    return repeat_between(Scalar(0), Scalar(count))


@contextmanager
def repeat_nest(counts: Sequence[int]) -> Iterator[list[Scalar]]:
    with ExitStack() as loops:
        yield [loops.enter_context(repeat(count)) for count in counts]


def branch(condition: Condition, then: Callable[[], object], otherwise: Callable[[], object] | None = None) -> None:
    """Emits only the side that runs, where that is known."""
    if isinstance(condition.source, bool):
        taken = then if condition.source else otherwise
        if taken is not None:
            taken()
        return
    op = emit("scf.if", [condition.source], regions=2)
    for region, side in enumerate((then, otherwise)):
        if side is not None:
            with ir.InsertionPoint(new_block(op, region=region)):
                side()
                emit("scf.yield")


@contextmanager
def compute_tile() -> Iterator[None]:
    """Opens a compute tile: vector work that is costed as one unit, with constant trip counts and no transfer."""
    with ir.InsertionPoint(new_block(emit(COMPUTE, regions=1))):
        yield
        emit(END)


def fold_between(
    first: Scalar, end: Scalar, initial: Sequence[Scalar], body: Callable[[Scalar, Sequence[Scalar]], Sequence[Scalar]]
) -> Sequence[Scalar]:
    """Like `fold`, for bounds that may be known only at run time, and with indices as its values."""
    types = [ir.IndexType.get()] * len(initial)
    loop = emit("scf.for", [each.value for each in (first, end, Scalar(1), *initial)], types, regions=1)
    block = new_block(loop, [ir.IndexType.get(), *types])
    counter, *carried = (Scalar(block.arguments[position]) for position in range(1 + len(types)))
    with ir.InsertionPoint(block):
        emit("scf.yield", [each.value for each in body(counter, carried)])
    return [Scalar(loop.results[position]) for position in range(len(types))]


def in_compute_tile(op: ir.Operation) -> bool:
    """Whether the op is inside a `togsim.compute`, or inside the function that one has become."""
    return any(
        outer.name == COMPUTE or (outer.name == "func.func" and read_str(outer, "sym_name").startswith(TILE_PREFIX))
        for outer in ancestors(op)
    )
