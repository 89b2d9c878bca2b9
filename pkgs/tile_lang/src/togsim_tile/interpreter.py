"""What a kernel means: its graph, run on NumPy arrays with each op's reference. Only checks use it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import define, field
from numpy.typing import NDArray

from togsim_ir import Loop
from togsim_target import DType, Error, float8
from togsim_tile import graph
from togsim_tile.shapes import Shape, position_at

type Array = NDArray[Any]


def numpy_type(dtype: DType) -> np.dtype[Any]:
    """NumPy has no bf16, so narrower floats are held as fp32."""
    return np.dtype(str(dtype.computed_as.value))


def converted(values: Any, dtype: DType) -> Array:
    array = np.asarray(values)
    if array.dtype.kind == "f" and not dtype.is_float and dtype not in (DType.BOOL, DType.U64):
        array = array.astype(np.int64)
    array = array.astype(numpy_type(dtype))
    if dtype.is_float8:
        return float8.decode(float8.encode(array, dtype.value), dtype.value)
    if dtype is DType.BF16:
        bits = array.view(np.uint32)
        nearest = np.asarray((bits + np.uint32(0x7FFF) + (bits >> 16 & 1)) & np.uint32(0xFFFF0000))
        return np.where(np.isnan(array), array, nearest.view(np.float32))
    return array.astype(np.float16).astype(np.float32) if dtype is DType.F16 else array


@define
class _Interpreter:
    """Each tile has just its valid extents, so there is no padding."""

    memory: Mapping[graph.Parameter, Array]
    values: dict[graph.Numbered, Array] = field(factory=dict)
    trips: dict[Loop, int] = field(factory=dict)

    def run(self, body: Sequence[graph.Statement]) -> None:
        for statement in body:
            match statement:
                case graph.Repeat():
                    for trip in range(statement.loop.trips):
                        self.trips[statement.loop] = trip
                        self.run(statement.body)
                case graph.Write():
                    value = self.values[statement.operands[0]]
                    self.values[statement.cell] = np.broadcast_to(value, self._extents(statement.cell.shape))
                case graph.Store():
                    self._store(statement)
                case _:
                    value = converted(self._evaluate(statement), statement.dtype)
                    self.values[statement] = np.broadcast_to(value, self._extents(statement.shape))

    def _extents(self, shape: Shape) -> tuple[int, ...]:
        return tuple(
            each if isinstance(each, int) else min(max(each.stop - position_at(each.start, self.trips), 0), each.size)
            for each in shape
        )

    def _addresses(self, window: graph.Window, offsets: Sequence[graph.Node]) -> Array:
        walks = zip(np.indices(self._extents(window.shape), sparse=True), window.starts, window.strides, strict=True)
        steps = [(coordinates + position_at(start, self.trips)) * stride for coordinates, start, stride in walks]
        return np.asarray(sum([*steps, *(self.values[node] for node in offsets)], window.offset))

    def _store(self, store: graph.Store) -> None:
        memory, addresses = self.memory[store.window.parameter], self._addresses(store.window, store.operands[1:])
        value = np.broadcast_to(self.values[store.operands[0]], addresses.shape)
        if store.accumulates:
            np.add.at(memory, addresses, value)
            memory[addresses] = converted(memory[addresses], store.operands[0].dtype)
        else:
            memory[addresses] = value

    def _evaluate(self, node: graph.Node) -> Any:
        operands = [self.values[operand] for operand in node.operands]
        match node:
            case graph.Const():
                return node.value if node.dtype.is_float else np.uint64(node.dtype.bits_of(node.value))
            case graph.Iota():
                return np.indices(self._extents(node.shape), sparse=True)[node.axis] + position_at(
                    node.start, self.trips
                )
            case graph.Apply():
                return node.op.reference(*operands)
            case graph.Reduce() if node.op.identity is not None and operands[0].shape[node.axis] == 0:
                return node.op.identity(node.dtype)
            case graph.Reduce():
                return np.expand_dims(node.op.reference(operands[0], node.axis), node.axis)
            case graph.Product():
                # Sums of int8 products are exact in fp64.
                return np.matmul(*(operand.astype(np.float64) for operand in operands))
            case graph.View():
                kept = [axis for axis in node.axes if axis is not None]
                return np.moveaxis(operands[0], kept, range(len(kept))).reshape(self._extents(node.shape))
            case graph.Load():
                return self.memory[node.window.parameter][self._addresses(node.window, node.operands)]
            case graph.Read():
                return self.values[node.cell]
            case graph.Checked():
                wide = operands[0].astype(object)
                for index in wide[(wide < -node.bound) | (wide >= node.bound)][:1]:
                    raise Error(f"{node.source}: {node.complaint.format(value=index, bound=node.bound)}")
                return np.asarray(wide % node.bound, np.int64)
        return operands[0]


def interpret(kernel: graph.Graph, buffers: Sequence[Array]) -> None:
    """Runs the kernel in place, on a flat array of `numpy_type` for each parameter."""
    with np.errstate(all="ignore"):
        _Interpreter(dict(zip(kernel.parameters, buffers, strict=True))).run(kernel.body)
