"""`run_kernel` refuses what does not match the kernel. //examples:outside_tool_test runs one."""

import subprocess
import sys

import numpy as np
import pytest

from togsim_executor import run_kernel
from togsim_target import Error

KERNEL = "func.func @kernel(%x: memref<4xf32>, %n: index) {\n return\n}"
X = np.zeros(4, np.float32)


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (KERNEL, [X], "1 arrays and then 1 integers"),
        (KERNEL, [np.zeros(4), 1], "use float32"),
        (KERNEL, [X[:2], 1], "has 4 elements, and the array has 2"),
        (KERNEL, [np.zeros(8, np.float32)[::2], 1], "not contiguous"),
        (KERNEL, [X, 1.5], "must be an integer"),
        (KERNEL.replace("return", '"togsim.wiat"() : () -> ()\n return'), [X, 1], "kernel.mlir:2: .*togsim.wiat"),
    ],
)
def test_refusals(text, arguments, message):
    with pytest.raises(Error, match=message):
        run_kernel(text, arguments, "small8")


def test_everything_below_the_driver_imports_without_torch():
    packages = "togsim_graph_ir, togsim_graph_passes.pipeline, togsim_codegen, togsim_toolchain, togsim_executor"
    subprocess.run([sys.executable, "-c", f"import sys, {packages}; assert 'torch' not in sys.modules"], check=True)
