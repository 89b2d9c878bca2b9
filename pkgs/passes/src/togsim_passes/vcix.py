"""The VCIX instructions, as LLVM's intrinsics for them."""

from mlir import ir

from togsim_ir.operations import AttributeLike, emit, emit_value, integer_type
from togsim_ir.vectors import vector_type, width_of
from togsim_isa_gemmini import POP, ArrayType, Instruction, SpecialFunction, pop_immediate
from togsim_passes.llvm_ops import i64, intrinsic
from togsim_target import signed

# As a length, LLVM takes this for all of a vector, and so needs no vsetvli between this and plain instructions.
WHOLE = -1


def _selector(instruction: Instruction) -> ir.Value:
    """The two bits of funct7 that the intrinsic does not imply."""
    return i64(instruction.funct7 >> 1 & 0b11)


def _immediate(bits: int) -> ir.Value:
    """LLVM takes the five bits as a signed number."""
    return i64(signed(bits << 3, 1) >> 3)


def _bitcast(value: ir.Value, result: ir.Type) -> ir.Value:
    return value if value.type == result else emit_value("arith.bitcast", [value], result)


def push(instruction: Instruction, array: int, immediate: int, rows: ir.Value, length: int) -> None:
    intrinsic("sf.vc.iv.se", [_selector(instruction), i64(array), rows, _immediate(immediate), i64(length)])


def word(bits: int) -> None:
    """An instruction that names no register. It stays in order with the pushes and pops."""
    attributes: dict[str, AttributeLike] = {
        "asm_string": f".insn 4, {bits:#010x}",
        "constraints": "",
        "has_side_effects": ir.UnitAttr.get(),
    }
    emit("llvm.inline_asm", attributes=attributes)


def pop(array: int, element: ArrayType, result: ir.Type, length: int) -> ir.Value:
    raw = vector_type(int(ir.VectorType(result).shape[0]), integer_type(32))
    operands = [_selector(POP), i64(array), _immediate(pop_immediate(element)), i64(length)]
    return _bitcast(intrinsic("sf.vc.v.i.se", operands, [raw]).result, result)


def special(function: SpecialFunction, argument: ir.Value, bits: int) -> ir.Value:
    raw = vector_type(width_of(argument), integer_type(bits))
    operands = [_selector(function.instruction), _bitcast(argument, raw), _immediate(function.immediate), i64(WHOLE)]
    return _bitcast(intrinsic("sf.vc.v.iv", operands, [raw]).result, argument.type)
