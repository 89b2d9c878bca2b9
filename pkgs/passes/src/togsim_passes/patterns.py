"""Finds an elementwise expression among a kernel's vector ops."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from attrs import frozen
from mlir import ir

from togsim_ir.dtypes import register_type
from togsim_ir.operations import emit, new_block, operands_of, producer_of
from togsim_ir.vectors import Vec, vector_type
from togsim_target import DType

type Expression = Callable[..., Vec]
type Bindings = Mapping[ir.Value, ir.Value]

# In a pattern's order or the other, these give the same bits.
_COMMUTATIVE = ("add", "mul", "and", "or", "xor", "max", "min")


def _signature(op: ir.Operation) -> tuple[str, str, list[tuple[str, str]]]:
    named = (op.attributes[position] for position in range(len(op.attributes)))
    return op.name, str(op.results[0].type), [(each.name, str(each.attr)) for each in named]


@frozen(eq=False)
class Pattern:
    """An expression's ops at one width, in a module of their own."""

    module: ir.Module
    variables: Sequence[ir.Value]
    root: ir.Value

    @staticmethod
    def of(expression: Expression, variables: int, dtype: DType, width: int) -> "Pattern":
        module, types = ir.Module.create(), [vector_type(width, register_type(dtype))] * variables
        with ir.InsertionPoint(module.body):
            block = new_block(emit("togsim.pattern", regions=1), types)
        arguments: list[ir.Value] = [block.arguments[position] for position in range(variables)]
        with ir.InsertionPoint(block):
            return Pattern(module, arguments, expression(*(Vec(each, dtype) for each in arguments)).value)

    def match(self, value: ir.Value) -> list[ir.Value] | None:
        """What its variables stand for, if the value is computed just so."""
        found = next(_matches([(self.root, value)], {}), None)
        return None if found is None else [found[variable] for variable in self.variables]


def _matches(pairs: Sequence[tuple[ir.Value, ir.Value]], bound: Bindings) -> Iterator[Bindings]:
    if not pairs:
        yield bound
        return
    (wanted, given), rest = pairs[0], pairs[1:]
    model, op = producer_of(wanted), producer_of(given)
    if bound.get(wanted) == given:
        yield from _matches(rest, bound)
    elif model is None:
        if wanted not in bound and wanted.type == given.type:
            yield from _matches(rest, {**bound, wanted: given})
    elif op is not None and op.name == model.name and _signature(op) == _signature(model):
        operands, swaps = operands_of(op), op.name.removeprefix("arith.").startswith(_COMMUTATIVE)
        for order in [operands, operands[::-1]][: 1 + swaps]:
            yield from _matches([*zip(operands_of(model), order, strict=True), *rest], {**bound, wanted: given})
