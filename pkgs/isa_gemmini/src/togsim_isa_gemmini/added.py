"""Vector instructions that a user adds to the table."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

from attrs import frozen

from togsim_isa_gemmini.instructions import INSTRUCTIONS, RD, RS1, RS2, Instruction, Operand
from togsim_target import Error

# RISC-V's custom-0 to custom-3. Every other opcode is a standard extension's, or reserved for one.
CUSTOM_OPCODES = (0x0B, 0x2B, 0x5B, 0x7B)
MOST_SOURCES = 3


@frozen
class AddedInstruction:
    """An elementwise function of `sources` vectors: those in rs2, in rs1, and in rd, which the result replaces.

    `meaning` maps NumPy arrays of `dtype` to one more. It has a unit of its own, which each register of a vector holds
    for `cycles_per_register`, and a result follows `latency_cycles` later. It may state the `energy_pj` of an element,
    and the `area_mm2` of its unit.
    """

    name: str
    opcode: int
    funct3: int
    funct7: int
    sources: int
    dtype: str
    meaning: Callable[..., Any]
    latency_cycles: int
    cycles_per_register: int
    energy_pj: float | None = None
    area_mm2: float | None = None

    @property
    def encoding(self) -> Instruction:
        operands = (Operand("result", RD, "v"), Operand("first", RS2, "v"), Operand("second", RS1, "v"))
        return Instruction(self.name, self.opcode, self.funct3, self.funct7, operands[: 1 + self.sources], "")


def check_encodings(added: Sequence[AddedInstruction]) -> None:
    """Refuses an encoding or a name that is not free."""
    table = [*INSTRUCTIONS, *(each.encoding for each in added)]
    for each in added:
        if each.opcode not in CUSTOM_OPCODES:
            raise Error(
                f"the encoding of {each.name} clashes with standard RISC-V: opcode {each.opcode:#x} is none of the "
                f"custom ones, {', '.join(f'{opcode:#04x}' for opcode in CUSTOM_OPCODES)}"
            )
    for old, new in combinations(table, 2):
        if old.match == new.match:
            taken = {each.funct7 for each in table if (each.opcode, each.funct3) == (new.opcode, new.funct3)}
            free = next((f"funct7 {n:#04x} is free" for n in range(128) if n not in taken), "use another funct3")
            raise Error(
                f"the encoding of {new.name} clashes with that of {old.name}: both have opcode {new.opcode:#04x}, "
                f"funct3 {new.funct3} and funct7 {new.funct7:#04x}; {free}"
            )
        if old.name == new.name:
            raise Error(f"two instructions are named {new.name}; rename one")
