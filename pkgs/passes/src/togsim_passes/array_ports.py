"""Which instructions carry a matmul's operands into the arrays, and under which format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from attrs import frozen

from togsim_ir.dtypes import element_bytes
from togsim_ir.matmul import Matmul
from togsim_ir.scratchpad import Place
from togsim_isa_gemmini import (
    INPUT_PUSH,
    INPUT_SIDE_PUSH,
    WEIGHT_PUSH,
    WEIGHT_SIDE_PUSH,
    ArrayFormat,
    ArrayType,
    ByteFormat,
    Instruction,
    Side,
    push_immediate,
)
from togsim_passes import vcix
from togsim_target import ARRAY_TYPE_OF, BLOCK_SCALED, Core, DType


@frozen(eq=False)
class Stream:
    """Rows that go from the scratchpad to one port of one array."""

    port: Instruction
    array: int
    immediate: int
    source: Place

    @property
    def bits(self) -> int:
        return 8 * element_bytes(self.source.element_type)


def _element(dtype: DType) -> ArrayType:
    return ArrayType.I8 if dtype.bytes == 1 else ArrayType[dtype.name]


@frozen
class Ports:
    matmul: Matmul
    target: Core

    @property
    def results(self) -> ArrayType:
        """The type that pops name."""
        kind = self.matmul.format
        if kind.accumulator is DType.I32:
            return ArrayType.I8
        return ArrayType.F32 if kind.inputs.bytes == 1 else _element(kind.inputs)

    @property
    def _format(self) -> ArrayFormat:
        kind, cells = self.matmul.format, self.matmul.format.cell_type(self.target)
        inputs, weights = (ByteFormat.__members__.get(each.name, ByteFormat.I8) for each in (kind.inputs, kind.weights))
        side = Side.NONE if kind.side is None else Side.INDICES
        if scaling := BLOCK_SCALED.get(kind.side or ""):
            side = Side[f"{scaling.scales.name}_PER_{scaling.block}"]
        as_pushed = {ARRAY_TYPE_OF[DType[_element(each).name]] for each in (kind.inputs, kind.weights)} == {cells}
        return ArrayFormat(inputs, weights, side, self.matmul.planes, None if as_pushed else cells)

    @contextmanager
    def configured(self) -> Iterator[None]:
        """A compute tile is costed from the usual format, and so it has to leave that behind."""
        own, usual = self._format, ArrayFormat()
        if own != usual:
            vcix.word(own.word)
        yield
        if own != usual:
            vcix.word(usual.word)

    def weight_streams(self, weights: Sequence[Place], slot: int) -> Iterator[tuple[int, list[Stream], list[Stream]]]:
        """For any indices or scales, then the weights: their rows, and the streams of the first and later pushes."""
        matmul, kind = self.matmul, self.matmul.format
        ports = [(WEIGHT_PUSH, _element(kind.weights), matmul.weight_rows, weights)]
        for side in matmul.sides[:1]:
            fewer = kind.side_step // kind.weight_step
            places = [Place(side.buffer, place.part, place.offset // fewer) for place in weights]
            ports.insert(0, (WEIGHT_SIDE_PUSH, ArrayType.I8, matmul.weight_rows // fewer, places))
        for port, element, rows, sources in ports:
            heads, tails = (
                [Stream(port, array, push_immediate(element, slot, first), at) for array, at in enumerate(sources)]
                for first in (True, False)
            )
            yield rows, heads, tails

    def input_streams(self, inputs: Sequence[Sequence[Place]], slot: int) -> list[Stream]:
        """`inputs` has each array's planes. Every vector of rows is pushed on all streams, in this order."""
        immediate, streams = push_immediate(_element(self.matmul.format.inputs), slot), []
        for plane in zip(*inputs, strict=True):
            for side in self.matmul.sides[1:]:
                scales = (Place(side.buffer, place.part, place.offset) for place in plane)
                streams += [Stream(INPUT_SIDE_PUSH, array, 0, place) for array, place in enumerate(scales)]
            streams += [Stream(INPUT_PUSH, array, immediate, place) for array, place in enumerate(plane)]
        return streams
