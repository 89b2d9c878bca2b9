"""Places in the scratchpad, and the vector loads and stores that reach them."""

from collections.abc import Iterator
from functools import cached_property

from attrs import field, frozen
from mlir import ir

from togsim_ir.operations import (
    emit,
    emit_value,
    index_type,
    operands_of,
    producer_of,
    read_int,
    read_symbol,
    require_op,
)
from togsim_ir.scalars import Scalar, ScalarLike

LOAD = "togsim.load"
STORE = "togsim.store"
READ = "togsim.read"
SYMBOL_PREFIX = "spad_"


@frozen(eq=False)
class Place:
    """An element of a scratchpad buffer, `memref<parts x elements>`.

    Hazards are tracked part by part: the two halves of a double buffer are parts, and so is each sub-tile.
    """

    buffer: ir.Value
    part: Scalar = field(factory=lambda: Scalar(0))
    offset: Scalar = field(factory=lambda: Scalar(0))

    @staticmethod
    def take(operands: Iterator[ir.Value]) -> "Place":
        return Place(next(operands), Scalar.of(next(operands)), Scalar.of(next(operands)))

    def operands(self) -> list[ir.Value]:
        return [self.buffer, self.part.value, self.offset.value]

    @cached_property
    def _type(self) -> ir.MemRefType:
        return ir.MemRefType(self.buffer.type)

    @cached_property
    def element_type(self) -> ir.Type:
        return self._type.element_type

    @property
    def parts(self) -> int:
        return int(self._type.shape[0])

    @property
    def part_elements(self) -> int:
        return int(self._type.shape[1])

    @property
    def symbol(self) -> str | None:
        """The name of the buffer's global; None if the buffer is anything else."""
        producer = producer_of(self.buffer)
        if producer is None or producer.name != "memref.get_global":
            return None
        return read_symbol(producer, "name")

    def __add__(self, elements: ScalarLike) -> "Place":
        """A later element of the same part."""
        return Place(self.buffer, self.part, self.offset + elements)

    def normalized(self) -> "Place":
        """The same element, named by the part that holds it."""
        size = self.part_elements
        return Place(self.buffer, self.part + self.offset // size, self.offset % size)


@frozen(eq=False)
class Access:
    """A vector load or store. `length` counts elements; None means the whole vector."""

    place: Place
    length: int | None = None
    stored: ir.Value | None = None

    @staticmethod
    def read(op: ir.Operation) -> "Access":
        require_op(op, LOAD, STORE)
        operands = iter(operands_of(op))
        length = read_int(op, "length") if "length" in op.attributes else None
        return Access(Place.take(operands), length, next(operands) if op.name == STORE else None)


def load(place: Place, vector: ir.Type, length: int | None = None) -> ir.Value:
    return emit_value(LOAD, place.operands(), vector, {} if length is None else {"length": length})


def store(place: Place, value: ir.Value, length: int | None = None) -> None:
    emit(STORE, [*place.operands(), value], attributes={} if length is None else {"length": length})


def read(place: Place) -> Scalar:
    """An int32 in the scratchpad, as an index for loops and addresses."""
    return Scalar(emit_value(READ, place.operands(), index_type()))
