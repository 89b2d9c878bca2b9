"""An op is defined once. The language, the interpreter, the reference page and the tests all read that definition."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from attrs import field, frozen

from togsim_ir.vectors import Vec
from togsim_target import DType, Error, Number


@frozen
class TypeRule:
    """The operands, after the first `masks` of them, are promoted to one type.

    `promotes` then maps that to the type that the op works in, which must be among `takes`. The result has it too,
    unless the rule `gives` another.
    """

    text: str
    takes: frozenset[DType]
    promotes: Mapping[DType, DType] = field(factory=dict, eq=False)
    gives: DType | None = None
    masks: int = 0


@frozen(repr=False)
class Op:
    """`reference` is its meaning on NumPy arrays, and `lowering` the same on vectors.

    A reduction has an `identity` for each type. Its reference takes an array and an axis, and its lowering combines two
    vectors. `temporary_bytes` is what the lowering keeps in registers, for each element, beyond a few operands.
    """

    name: str
    spelling: str
    arity: int
    rule: TypeRule
    reference: Callable[..., Any]
    lowering: Callable[..., Vec]
    identity: Callable[[DType], Number] | None = None
    temporary_bytes: int = 0

    def __attrs_post_init__(self) -> None:
        for part in ("reference", "lowering"):
            if not callable(getattr(self, part)):
                raise Error(f"the op {self.name} has no {part}; give it a function")

    def __repr__(self) -> str:
        return self.name


def registry(*ops: Op) -> Mapping[str, Op]:
    named = {op.name: op for op in ops}
    if len(named) < len(ops):
        raise Error(f"the op {next(op.name for op in ops if named[op.name] is not op)} is defined twice")
    return MappingProxyType(named)
