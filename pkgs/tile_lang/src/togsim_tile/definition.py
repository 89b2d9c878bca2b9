"""An op is defined once. The language, the interpreter, the reference page and the tests all read that definition."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from attrs import field, frozen

from togsim_ir.primitives import PRIMITIVES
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
    """`reference` is its meaning on NumPy arrays, and `primitive` names the same among the kernel IR's primitives.
    An op with none is the instruction of its name that a plug-in adds.

    A reduction has an `identity` for each type. Its reference takes an array and an axis, and its primitive combines
    two vectors.
    """

    name: str
    spelling: str
    arity: int
    rule: TypeRule
    reference: Callable[..., Any]
    primitive: str | None
    identity: Callable[[DType], Number] | None = None

    def __attrs_post_init__(self) -> None:
        if self.primitive is not None and self.primitive not in PRIMITIVES:
            raise Error(f"the op {self.name} has no lowering, since {self.primitive} is no primitive")

    def __repr__(self) -> str:
        return self.name


def registry(*ops: Op) -> Mapping[str, Op]:
    named = {op.name: op for op in ops}
    if len(named) < len(ops):
        raise Error(f"the op {next(op.name for op in ops if named[op.name] is not op)} is defined twice")
    return MappingProxyType(named)
