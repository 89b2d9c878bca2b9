"""Lowers the work of the arrays and the special-function unit."""

from attrs import frozen
from mlir import ir

from togsim_ir.dtypes import element_bytes
from togsim_ir.matmul import MATMUL, Matmul
from togsim_ir.operations import read_str
from togsim_ir.primitives import SPECIAL
from togsim_isa_gemmini import SPECIAL_FUNCTIONS
from togsim_passes import vcix
from togsim_passes.array_program import ArrayProgram
from togsim_passes.base import OpsByName, Pass, lowering
from togsim_passes.output_stationary import OutputStationaryProgram


@frozen
class LowerToVcix(Pass):
    """Afterwards matmuls are compute tiles of pushes and pops, and each special function is one VCIX instruction."""

    def has_work(self, ops: OpsByName) -> bool:
        return bool(ops[MATMUL] or ops[SPECIAL])

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        program = OutputStationaryProgram if self.target.is_output_stationary else ArrayProgram
        for op in lowering(ops[MATMUL]):
            program(Matmul.read(op), self.target).emit()
        for op in lowering(ops[SPECIAL]):
            name, argument = read_str(op, "function"), op.operands[0]
            bits = 8 * element_bytes(ir.VectorType(argument.type).element_type)
            op.result.replace_all_uses_with(vcix.special(SPECIAL_FUNCTIONS[name], argument, bits))
