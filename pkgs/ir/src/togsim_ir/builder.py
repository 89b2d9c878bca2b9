"""Builds a kernel: one function over DRAM buffers, and its scratchpad."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from attrs import define, evolve, field
from mlir import ir, passmanager

from togsim_ir.affine import evaluate
from togsim_ir.axis import Loop
from togsim_ir.context import mlir_context
from togsim_ir.dtypes import memory_type
from togsim_ir.operations import body_of, emit, emit_value, new_block, text_of, unstubbed
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import SYMBOL_PREFIX, Place
from togsim_ir.signature import ENTRY
from togsim_ir.tile import Tile
from togsim_ir.transfer import STORE_CHANNEL, Direction, Tag, Transfer, Walk
from togsim_target import Core, DType, Error


def buffer_bytes(elements: int, dtype: DType, lanes: int) -> int:
    """What a scratchpad buffer takes, with the most padding that starting it on lane 0 can need."""
    return (elements + lanes) * dtype.bytes


@define
class KernelBuilder:
    """Adds buffers and arguments to the kernel that `build_kernel` has opened."""

    target: Core
    module: ir.Module
    arguments: Sequence[ir.Value]
    _function: ir.Operation
    _source: str
    _sizes: dict[str, int] = field(factory=dict)

    def buffer(self, name: str, dtype: DType, elements: int, parts: int = 1) -> Place:
        """Reserves `parts` x `elements` of scratchpad for the whole kernel."""
        if name in self._sizes:
            raise Error(f"{self._source}: two scratchpad buffers are named {name!r}")
        self._sizes[name] = buffer_bytes(parts * elements, dtype, self.target.lanes)
        memref = ir.MemRefType.get([parts, elements], memory_type(dtype))
        with ir.InsertionPoint(self._function):
            emit(
                "memref.global",
                attributes={
                    "sym_name": SYMBOL_PREFIX + name,
                    "type": ir.TypeAttr.get(memref),
                    "initial_value": ir.UnitAttr.get(),
                    "alignment": self.target.lanes * dtype.bytes,
                },
            )
        return Place(
            emit_value("memref.get_global", [], memref, {"name": ir.FlatSymbolRefAttr.get(SYMBOL_PREFIX + name)})
        )

    def scalar(self) -> Scalar:
        """One more argument of the kernel, an index."""
        value = unstubbed(body_of(self._function)).add_argument(ir.IndexType.get(), self._function.location)
        inputs = ir.FunctionType(ir.TypeAttr(self._function.attributes["function_type"]).value).inputs
        self._function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get([*inputs, value.type], []))
        return Scalar(value)

    @contextmanager
    def last_scalar(self) -> Iterator[Scalar]:
        """An argument that comes after all those that the block adds."""
        placeholder = emit("builtin.unrealized_conversion_cast", [], [ir.IndexType.get()])
        yield Scalar(placeholder.result)
        placeholder.result.replace_all_uses_with(self.scalar().value)
        placeholder.erase()

    def tidy(self) -> None:
        """Merges repeated ops and drops unused ones. Nothing more can be added afterwards."""
        passmanager.PassManager.parse("builtin.module(cse)").run(self.module.operation)

    def check_fit(self) -> None:
        needed = self.target.stack_bytes + sum(self._sizes.values())
        if needed > self.target.spad_bytes:
            largest = max(self._sizes, key=self._sizes.__getitem__, default="the stack")
            raise Error(
                f"{self._source}: the tiles and the stack need {needed} bytes, and target {self.target.name} has "
                f"{self.target.spad_bytes} bytes of scratchpad. The largest tile is {largest}."
            )

    def text(self, locations: bool = False) -> str:
        return text_of(self.module.operation, enable_debug_info=locations)


def source_location(source: str) -> ir.Location:
    """The location of `file:line`; any other text is kept as a name."""
    file, _, line = source.rpartition(":")
    return ir.Location.file(file, int(line), 0) if file and line.isdecimal() else ir.Location.name(source)


@contextmanager
def build_kernel(target: Core, arguments: Sequence[tuple[DType, int]], source: str) -> Iterator[KernelBuilder]:
    """Opens the body of a kernel. It takes flat DRAM buffers, each a type and a number of elements."""
    with mlir_context(), source_location(source):
        module = ir.Module.create()
        types: list[ir.Type] = [ir.MemRefType.get([elements], memory_type(dtype)) for dtype, elements in arguments]
        signature = ir.TypeAttr.get(ir.FunctionType.get(list(types), []))
        with ir.InsertionPoint(module.body):
            function = emit("func.func", attributes={"sym_name": ENTRY, "function_type": signature}, regions=1)
        block = new_block(function, types)
        builder = KernelBuilder(target, module, [block.arguments[i] for i in range(len(types))], function, source)
        with ir.InsertionPoint(block):
            end = emit("func.return")
        with ir.InsertionPoint(end):
            yield builder
        builder.check_fit()


def tile_transfer(
    direction: Direction, tile: Tile, dram: ir.Value, place: Place, tag: Tag, at: Mapping[Loop, Scalar]
) -> Transfer:
    """The transfer that moves a tile while its loops are `at` these positions. It is not emitted yet."""
    values = {loop.symbol: position for loop, position in at.items()}
    walks = []
    for name, axis in tile.axes.items():
        walk = Walk(axis.size, int(axis.dram_stride * axis.step), tile.slot_strides[name])
        if bounds := axis.clamp():
            low, high = (evaluate(bound, values) for bound in bounds)
            if (low.known, high.known) != (0, axis.size):
                walk = evolve(walk, clamp=(low, high))
        walks.append(walk)
    return Transfer(
        direction,
        dram,
        evaluate(tile.dram_index, values),
        place,
        tag,
        tuple(walks),
        lane_axis=list(tile.axes).index(tile.lane),
        lane_stride=tile.lane_stride,
        idle_lanes=tile.idle_lanes,
        channel=STORE_CHANNEL if direction is Direction.STORE else 0,
    )
