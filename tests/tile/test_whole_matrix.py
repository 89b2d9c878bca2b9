"""Every op, type, edge shape and target."""

import pytest
from op_matrix import EDGES, check_ops
from tile_support import on_both_targets

from togsim_ir import DType


@on_both_targets
@pytest.mark.parametrize(("shape", "block"), EDGES, ids=str)
@pytest.mark.parametrize("dtype", DType)
def test_ops(target, dtype, shape, block):
    check_ops(target, dtype, shape, block)
