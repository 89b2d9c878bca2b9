"""Buffers, and the tensors that lie in them."""

from collections.abc import Collection, Sequence
from itertools import count
from typing import Literal

from attrs import frozen

from togsim_graph_ir.algebra import linear, load
from togsim_graph_ir.expr import Dim, Expr, Index
from togsim_graph_ir.group import Store
from togsim_graph_ir.templates import Operand
from togsim_target import DType


@frozen
class Buffer:
    """A flat range of one memory `space`, which has an `address` there once that space is planned.

    An input's buffer starts at the tensor's first element, wherever the tensor's storage starts. A buffer in the
    scratchpad is cut into equal parts, one for each core. Its address counts through all of the cores' scratchpads at
    once, from the end that is farthest from the kernels' tiles. A `packable` buffer holds weights that may be
    rearranged before the run. A pass that exchanges a buffer's two innermost axes gives their old sizes in `swapped`.
    """

    dtype: DType
    elements: int
    address: int | None = None
    space: Literal["dram", "scratchpad"] = "dram"
    packable: bool = False
    swapped: tuple[int, ...] = ()

    @property
    def on_chip(self) -> bool:
        return self.space == "scratchpad"

    @property
    def size_bytes(self) -> int:
        return self.elements * self.dtype.bytes


@frozen
class View:
    """A strided tensor within a buffer. Strides and the offset count elements."""

    buffer: str
    dtype: DType
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @property
    def operand(self) -> Operand:
        return Operand(self.buffer, self.offset)

    def index(self, positions: Sequence[Dim | Expr]) -> Index:
        return linear(zip(positions, self.strides, strict=True), self.offset)

    def load(self, positions: Sequence[Dim | Expr], guard: Expr | None = None) -> Expr:
        return load(self.buffer, self.dtype, self.index(positions), guard)

    def store(self, positions: Sequence[Dim | Expr], value: Expr) -> Store:
        return Store(self.buffer, self.dtype, self.index(positions), value)


def fresh_name(stem: str, buffers: Collection[str]) -> str:
    """A name that none of the buffers has."""
    return next(name for number in count(len(buffers)) if (name := f"{stem}{number}") not in buffers)
