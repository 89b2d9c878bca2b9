"""Executes the instructions that plug-ins add, by calling their Python functions."""

import numpy as np

from togsim_isa_gemmini import AddedInstruction
from togsim_spike import _spike
from togsim_target import Error


def execute_added_instruction(instruction: AddedInstruction, call: _spike.AddedInstructionCall) -> None:
    dtype = np.dtype(instruction.dtype)
    # The sources are copies, so the user's function can neither change a register nor keep one.
    sources = [np.frombuffer(source, dtype) for source in call.sources()]
    # Lanes past a tile's edge hold anything, NaNs included.
    with np.errstate(all="ignore"):
        result = np.asarray(instruction.meaning(*sources))
        if result.shape != (call.elements,) or result.dtype.kind not in "biuf":
            raise Error(
                f"the instruction {instruction.name} must return an array with a number for each of the "
                f"{call.elements} elements that it is given, and returns {result.dtype} of shape {result.shape}"
            )
        call.write_result(result.astype(dtype, copy=False).tobytes())
