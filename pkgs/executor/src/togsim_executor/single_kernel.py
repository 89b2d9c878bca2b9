"""Runs one kernel of the kernel IR on NumPy arrays."""

import operator
import os
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from togsim_executor.design import Design
from togsim_executor.memory import Allocation, Binding
from togsim_executor.mode import Mode
from togsim_executor.simulation import Simulation
from togsim_graph_ir import Buffer, Graph, Kernel, Launch, Operand, Origin, print_graph
from togsim_ir import DramBuffer, Signature, mlir_context, parse, signature_of
from togsim_passes.pipeline import lower_kernel
from togsim_report import Report
from togsim_target import DType, Error, Target, load_target

_NAME, _FILE = "kernel", "kernel.mlir"
# The NumPy types that may stand for each of MLIR's, whose integers have no sign. NumPy itself has no bfloat16.
_ARRAY_TYPES = {
    "i8": ("int8", "uint8", "bool"),
    "i16": ("int16", "uint16"),
    "i32": ("int32", "uint32"),
    "i64": ("int64", "uint64"),
    "f16": ("float16",),
    "bf16": ("bfloat16", "uint16"),
    "f32": ("float32",),
    "f64": ("float64",),
}


def run_kernel(
    mlir: str,
    arguments: Sequence[NDArray[Any] | int],
    target: Target | str | os.PathLike[str],
    *,
    cores: int = 1,
    macs: int = 0,
) -> Report:
    """Runs `@kernel` on Spike, which writes the arrays in place, and on the timing engine for the report.

    `arguments` has an array for each of its buffers, and then an integer for each index. On several `cores`, it takes
    the core's number as one more index. `macs` is the useful work, from which the report gets the arrays' utilisation.
    """
    target = target if isinstance(target, Target) else load_target(target)
    with mlir_context():
        signature = signature_of(parse(mlir, target, file_name=_FILE))
    if type(cores) is not int or not 1 <= cores <= target.kernel_cores:
        raise Error(f"cores is {cores!r}, and a kernel on target {target.name} can have 1 to {target.kernel_cores}")
    arrays, scalars = _checked(arguments, signature, cores)
    launch = Launch(
        name=_NAME,
        kernel=Kernel(mlir, mlir),
        arguments=tuple(map(Operand, arrays)),
        writes=tuple(name for name, array in arrays.items() if array.flags.writeable),
        origin=Origin((_NAME,), _FILE),
        scalars=scalars,
        cores=cores,
        macs=operator.index(macs),
        gathers=True,
    )
    buffers = {name: Buffer(DType(f"uint{8 * array.itemsize}"), array.size) for name, array in arrays.items()}
    simulation = Simulation(Design.read(target), Mode.BOTH)
    try:
        program = simulation.load(print_graph(Graph(buffers=buffers, inputs=tuple(arrays), steps=(launch,))))
    except Error:
        # The same fault again, now with its line in the text.
        lower_kernel(mlir, target, file_name=_FILE)
        raise
    bindings = {name: Binding(Allocation(), 0, array.reshape(-1).view(np.uint8)) for name, array in arrays.items()}
    simulation.runner.run(program, bindings, random_key=0)
    return simulation.report()


def _checked(arguments: object, signature: Signature, cores: int) -> tuple[dict[str, NDArray[Any]], tuple[int, ...]]:
    """The arrays by the names of their buffers, and the indices."""
    buffers, indices = len(signature.buffers), signature.indices - (cores > 1)
    if indices < 0:
        raise Error("a kernel on several cores takes the core's number as its last argument, an index; this has none")
    if not isinstance(arguments, tuple | list) or len(arguments) != buffers + indices:
        given = len(arguments) if isinstance(arguments, tuple | list) else f"a {type(arguments).__name__}"
        raise Error(f"the kernel takes a list of {buffers} arrays and then {indices} integers, and is given {given}")
    for number, (array, buffer) in enumerate(zip(arguments, signature.buffers, strict=False)):
        _check_array(f"argument {number} of the kernel", array, buffer)
    for number, value in enumerate(arguments[buffers:], buffers):
        if not isinstance(value, Integral):
            raise Error(f"argument {number} of the kernel must be an integer, and is a {type(value).__name__}")
    arrays = {f"arg{number}": array for number, array in enumerate(arguments[:buffers])}
    return arrays, tuple(map(int, arguments[buffers:]))


def _check_array(what: str, array: object, buffer: DramBuffer) -> None:
    if not isinstance(array, np.ndarray):
        raise Error(f"{what} must be a NumPy array, and is a {type(array).__name__}")
    accepted = _ARRAY_TYPES.get(buffer.element_type, ())
    if array.dtype.name not in accepted or not array.dtype.isnative:
        raise Error(
            f"{what} has elements of {buffer.element_type}, and the array is {array.dtype}; use {' or '.join(accepted)}"
        )
    if buffer.elements and array.size != buffer.elements:
        raise Error(f"{what} has {buffer.elements:,} elements, and the array has {array.size:,}")
    if not array.flags.c_contiguous:
        raise Error(f"{what} is flat memory, and the array is not contiguous; use numpy.ascontiguousarray")
