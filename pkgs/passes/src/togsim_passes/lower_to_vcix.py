"""Lowers the work of the arrays and the special-function unit."""

from attrs import frozen
from mlir import ir

from togsim_ir.dtypes import element_bytes
from togsim_ir.lanes import rows_of
from togsim_ir.matmul import MATMUL, Matmul
from togsim_ir.operations import read_str
from togsim_ir.primitives import SPECIAL
from togsim_ir.vectors import width_of
from togsim_isa_gemmini import SPECIAL_FUNCTIONS
from togsim_passes import vcix
from togsim_passes.array_program import ArrayProgram
from togsim_passes.base import Pass, replace_each
from togsim_target import Error


@frozen
class LowerToVcix(Pass):
    """Afterwards products are compute tiles of pushes and pops, and each special function is one VCIX instruction."""

    def run(self, module: ir.Module) -> None:
        for op in replace_each(module, MATMUL):
            ArrayProgram(Matmul.read(op), self.target).emit()
        for op in replace_each(module, SPECIAL):
            name, argument = read_str(op, "function"), op.operands[0]
            if name not in SPECIAL_FUNCTIONS:
                raise Error(f"the special-function unit has no {name!r}; it has {', '.join(SPECIAL_FUNCTIONS)}")
            bits = 8 * element_bytes(ir.VectorType(argument.type).element_type)
            length = rows_of(width_of(argument), self.target) * self.target.lanes
            op.result.replace_all_uses_with(vcix.special(SPECIAL_FUNCTIONS[name], argument, bits, length))
