"""Works out one execution of an instruction that a plug-in adds."""

import ctypes

import numpy as np

from togsim_isa_gemmini import AddedInstruction
from togsim_spike import native
from togsim_target import Error


def carry_out(instruction: AddedInstruction, request: native.Request) -> None:
    dtype = np.dtype(instruction.dtype)
    vector = ctypes.c_char * (request.elements * dtype.itemsize)
    # Copies, so that the user's function can neither change a register nor keep one.
    sources = [np.frombuffer(vector.from_address(at), dtype).copy() for at in request.sources[: instruction.sources]]
    # Lanes past a tile's edge hold anything, NaNs included.
    with np.errstate(all="ignore"):
        result = np.asarray(instruction.meaning(*sources))
        if result.shape != (request.elements,) or result.dtype.kind not in "biuf":
            raise Error(
                f"the instruction {instruction.name} must return an array with a number for each of the "
                f"{request.elements} elements that it is given, and returns {result.dtype} of shape {result.shape}"
            )
        np.frombuffer(vector.from_address(request.result), dtype)[:] = result
