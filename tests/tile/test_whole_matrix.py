"""Every op, type but the pairs of 4-bit numbers, edge shape and target; and more random kernels."""

import pytest
from op_matrix import EDGES, check_ops
from random_kernels import check_random_kernel
from tile_support import on_both_targets

from togsim_target import DType


@on_both_targets
@pytest.mark.parametrize(("shape", "block"), EDGES, ids=str)
@pytest.mark.parametrize("dtype", [dtype for dtype in DType if not dtype.name.endswith("X2")])
def test_ops(target, dtype, shape, block):
    check_ops(target, dtype, shape, block)


@pytest.mark.parametrize("seed", range(4, 100))
def test_a_random_kernel(seed):
    check_random_kernel(seed)
