"""What a program needs to compile kernels, interpret them and add ops. A kernel's author needs none of it."""

from togsim_tile.compiler import Compiled, compile_kernel
from togsim_tile.definition import Op, TypeRule
from togsim_tile.expressions import vector_function
from togsim_tile.graph import Graph, Operand
from togsim_tile.interpreter import interpret
from togsim_tile.language.kernel import Call, Kernel
from togsim_tile.language.tile import apply

__all__ = [
    "Call",
    "Compiled",
    "Graph",
    "Kernel",
    "Op",
    "Operand",
    "TypeRule",
    "apply",
    "compile_kernel",
    "interpret",
    "vector_function",
]
