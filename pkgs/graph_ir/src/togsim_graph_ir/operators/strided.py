"""A tensor as an operator sees it."""

from collections.abc import Sequence
from typing import Protocol

from attrs import frozen

from togsim_frontend.loops.algebra import linear, load
from togsim_frontend.loops.expr import Dim, Expr, Index
from togsim_frontend.loops.group import Store
from togsim_frontend.loops.templates import Operand
from togsim_ir import DType
from togsim_target import Target


@frozen
class Strided:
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


class Workspace(Protocol):
    """What an operator of several kernels needs."""

    @property
    def target(self) -> Target: ...

    @property
    def generic(self) -> bool:
        """Whether other calls will bring other sizes, which should then get the same kernels."""

    def temporary(self, dtype: DType, sizes: Sequence[int]) -> Strided:
        """A new contiguous tensor in DRAM."""
