"""A tile kernel without a simulator: its interpreter, and its IR. //tests/tile runs the language on Spike."""

import numpy as np

import togsim_tile as tl
from togsim_ir import Transfer, find, mlir_context, parse
from togsim_target import DType, load_target
from togsim_tile.host import Operand, compile_kernel, interpret


@tl.kernel
def centre(x: tl.Tensor, out: tl.Out):
    tile = x[:, :]
    out[:, :] = tile * 2 - 1


CALL = centre.bind((None, None), {})
GRAPH = CALL.record([Operand(DType.F32, (3, 5), (5, 1))] * 2)


def test_the_interpreter_gives_what_the_kernel_means():
    x, out = np.arange(15, dtype=np.float32), np.zeros(15, np.float32)
    interpret(GRAPH, [x, out])
    assert out.tolist() == (2 * x - 1).tolist()


def test_the_kernel_loads_and_stores_once():
    target = load_target("small8")
    with mlir_context():
        module = parse(compile_kernel(CALL, GRAPH, target).mlir, target)
        assert [Transfer.read(op).direction for op in find(module, "togsim.transfer")] == ["load", "store"]
