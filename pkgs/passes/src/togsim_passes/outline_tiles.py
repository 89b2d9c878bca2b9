"""Gives each compute tile a function, so that its machine code can be costed alone."""

from attrs import frozen
from mlir import ir

from togsim_ir.control import COMPUTE
from togsim_ir.operations import body_of, descendants, emit, new_block, operands_of, owner_of, producer_of, text_of
from togsim_ir.trace_ops import TILE_PREFIX
from togsim_passes.base import OpsByName, Pass, replacing
from togsim_passes.preconditions import MATMULS_LOWERED

_REBUILT = ("arith.constant", "memref.get_global")


@frozen
class OutlineTiles(Pass):
    """Afterwards each compute tile is a call of some `@tile_N`, which it shares with any that does the same.

    The arguments are the indices that it took from around it.
    """

    preconditions = (MATMULS_LOWERED,)

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        # Every function but the kernel is a tile that is already outlined.
        first, names = len(ops["func.func"]) - 1, dict[str, str]()
        for tile in replacing(ops[COMPUTE]):
            new = f"{TILE_PREFIX}{first + len(names)}"
            function, arguments = _outline(module, tile, new)
            text = text_of(function, print_generic_op_form=True, use_local_scope=True).replace(f'"{new}"', "", 1)
            if (name := names.setdefault(text, new)) != new:
                function.erase()
            emit("func.call", arguments, attributes={"callee": ir.FlatSymbolRefAttr.get(name)})


def _outside_uses(tile: ir.Operation) -> dict[ir.Value, list[tuple[ir.Operation, int]]]:
    """Each value from outside the tile, with the operands that hold it."""
    inside = descendants(tile)
    within, is_outside = {tile, *inside}, dict[ir.Value, bool]()
    uses: dict[ir.Value, list[tuple[ir.Operation, int]]] = {}
    for op in inside:
        for position, operand in enumerate(operands_of(op)):
            if (outside := is_outside.get(operand)) is None:
                outside = is_outside[operand] = owner_of(operand) not in within
            if outside:
                uses.setdefault(operand, []).append((op, position))
    return uses


def _outline(module: ir.Module, tile: ir.Operation, name: str) -> tuple[ir.Operation, list[ir.Value]]:
    uses = _outside_uses(tile)
    rebuilt = {value: op for value in uses if (op := producer_of(value)) is not None and op.name in _REBUILT}
    arguments = [value for value in uses if value not in rebuilt]
    types = [value.type for value in arguments]
    with ir.InsertionPoint(module.body):
        signature = ir.TypeAttr.get(ir.FunctionType.get(types, []))
        function = emit("func.func", attributes={"sym_name": name, "function_type": signature}, regions=1)
    block = new_block(function, types)
    with ir.InsertionPoint(block):
        inner: dict[ir.Value, ir.Value] = {value: op.clone().result for value, op in rebuilt.items()}
        end = emit("func.return")
    inner |= {value: block.arguments[position] for position, value in enumerate(arguments)}
    for value, operands in uses.items():
        for op, position in operands:
            op.operands[position] = inner[value]
    for moved in list(body_of(tile).operations)[:-1]:
        moved.move_before(end)
    return function, arguments
