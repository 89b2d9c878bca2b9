"""Every op, in a type of each kind. test_whole_matrix.py has every combination."""

from pathlib import Path

import pytest
from op_matrix import EDGES, check_ops
from random_kernels import check_random_kernel

import togsim
from togsim_target import DType
from togsim_tile.definition import Op, registry
from togsim_tile.reference import table
from togsim_tile.table import OPS


@pytest.mark.parametrize(
    ("target", "dtype", "edge"),
    [
        ("small8", DType.F32, 2),
        ("tpuv3", DType.BF16, 5),
        ("tpuv3", DType.I32, 3),
        ("small8", DType.U8, 4),
        ("small8", DType.BOOL, 0),
    ],
)
def test_ops(target, dtype, edge):
    check_ops(target, dtype, *EDGES[edge])


def test_an_op_needs_a_lowering_and_a_name_of_its_own():
    add = OPS["add"]
    with pytest.raises(togsim.Error, match="the op twice has no lowering"):
        Op("twice", "twice(a)", 1, add.rule, lambda a: 2 * a, "twice")
    with pytest.raises(togsim.Error, match="the op add is defined twice"):
        registry(add, Op("add", "a + b", 2, add.rule, add.reference, add.primitive))


def test_the_manual_has_the_table_of_ops():
    assert table() in (Path(__file__).parents[2] / "docs/tile_language.md").read_text()


@pytest.mark.parametrize("seed", range(4))
def test_a_random_kernel(seed):
    check_random_kernel(seed)
