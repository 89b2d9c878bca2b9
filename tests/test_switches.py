"""Each switch of `codegen_compiler_optimization` saves cycles, and changes no value."""

import pytest
import torch.nn.functional as F
from support import check, normal

import togsim

CONVOLUTION = (F.conv2d, normal(1, 2, 18, 18), normal(8, 2, 3, 3))

# The kernels with the switch and without it, and then the program.
CASES = {
    "fusion": ((1, 2), lambda x, w: F.conv2d(x, w).relu(), *CONVOLUTION[1:]),
    "prologue": ((1, 2), lambda a, b: a.relu() @ b, normal(2, 40, 16), normal(2, 16, 8)),
    "reduction_epilogue": ((1, 2), lambda a, b: (a @ b).amax(1), normal(2, 40, 16), normal(2, 16, 8)),
    "reduction_reduction": ((1, 2), lambda x: (x - x.amax(1, keepdim=True)).exp().sum(1), normal(24, 50)),
    "single_batch_conv": ((1, 1), *CONVOLUTION),
    "multi_tile_conv": ((1, 1), *CONVOLUTION),
}


@pytest.mark.parametrize("switch", CASES)
def test_a_switch_pays(switch: str) -> None:
    """test_timing_laws.py has `subtile`, which needs a large product."""
    kernels, *program = CASES[switch]
    on, off = (
        check(*program, target=togsim.load_target("small8", {"codegen_compiler_optimization": sorted(chosen)}))
        for chosen in (set(CASES), set(CASES) - {switch})
    )
    assert (len(on.kernels), len(off.kernels)) == kernels
    assert on.cycles < off.cycles
    assert on.macs == off.macs
