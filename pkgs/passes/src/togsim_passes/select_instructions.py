"""Emits the instructions that plug-ins add."""

from collections.abc import Sequence
from functools import cache

from attrs import frozen
from mlir import ir

from togsim_ir.added import INSTRUCTION, added_instruction
from togsim_ir.diagnostics import error_at
from togsim_ir.dtypes import register_type
from togsim_ir.operations import descendants, emit_value, find, is_used, operands_of, producer_of, read_str
from togsim_ir.primitives import SPECIAL
from togsim_ir.vectors import Vec, width_of
from togsim_isa_gemmini import AddedInstruction
from togsim_passes.base import OpsByName, Pass, before, replacing
from togsim_passes.patterns import Expression, Pattern
from togsim_target import DType


def _is_elementwise(op: ir.Operation) -> bool:
    pure = op.name == SPECIAL or op.name.startswith(("arith.", "math."))
    return pure and ir.VectorType.isinstance(op.results[0].type)


@frozen
class SelectInstructions(Pass):
    """Afterwards each `togsim.instruction`, and each expression that a plug-in replaces, is inline assembly.

    `added` has each instruction with the expressions that it replaces. The earlier of two that match wins.
    """

    added: Sequence[tuple[AddedInstruction, Sequence[Expression]]] = ()

    def has_work(self, ops: OpsByName) -> bool:
        return bool(self.added or ops[INSTRUCTION])

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        if any(expressions for _, expressions in self.added):
            self._replace_patterns(module)
        known = {instruction.name: instruction for instruction, _ in self.added}
        for op in replacing(find(module, INSTRUCTION)):
            if (name := read_str(op, "name")) not in known:
                raise error_at(
                    op,
                    f"target {self.target.name} has no instruction {name}; add the file that defines it "
                    "to the target's `plugins`",
                )
            _require_operands(op, known[name])
            op.result.replace_all_uses_with(_inline_assembly(known[name], operands_of(op)))

    def _replace_patterns(self, module: ir.Module) -> None:
        pattern_of, orphans = cache(Pattern.of), set[ir.Operation | None]()
        # From the last, so that the largest expression is seen first, and what it leaves unused is then dropped.
        for op in reversed([op for op in descendants(module.operation) if _is_elementwise(op)]):
            for instruction, expressions in self.added if is_used(op) else ():
                dtype, width = DType(instruction.dtype), width_of(op.result)
                matches = (pattern_of(each, instruction.sources, dtype, width).match(op.result) for each in expressions)
                if sources := next(filter(None, matches), None):
                    with before(op):
                        result = added_instruction(instruction.name, *(Vec(source, dtype) for source in sources))
                    op.result.replace_all_uses_with(result.value)
                    orphans.add(op)
                    break
            if op in orphans and not is_used(op):
                orphans.remove(op)
                orphans.update(map(producer_of, operands_of(op)))
                op.erase()


def _require_operands(op: ir.Operation, instruction: AddedInstruction) -> None:
    element = register_type(DType(instruction.dtype))
    if len(op.operands) != instruction.sources or ir.VectorType(op.result.type).element_type != element:
        raise error_at(op, f"the instruction {instruction.name} takes {instruction.sources} vectors of {element}")


def _inline_assembly(instruction: AddedInstruction, sources: Sequence[ir.Value]) -> ir.Value:
    """LLVM does not know the instruction, so it sets its own vector length and type."""
    size = DType(instruction.dtype).bytes
    eighths = width_of(sources[0]) * size
    group = f"m{eighths // 8}" if eighths >= 8 else f"mf{8 // eighths}"
    fields = f"{instruction.opcode:#x}, {instruction.funct3}, {instruction.funct7}"
    text = f"vsetvli t0, x0, e{8 * size}, {group}, ta, ma\n.insn r {fields}, $0, {'$2' if sources[1:] else 'x0'}, $1"
    constraints = ["=^vr", *["^vr", "^vr", "0"][: len(sources)], "~{x5}", "~{vl}", "~{vtype}"]
    attributes = {"asm_string": text, "constraints": ",".join(constraints)}
    return emit_value("llvm.inline_asm", sources, sources[0].type, attributes)
