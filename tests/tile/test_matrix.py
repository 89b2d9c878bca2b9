"""Every op in every type, on shapes and targets in rotation. test_whole_matrix.py has every combination."""

from pathlib import Path

import pytest
from op_matrix import EDGES, check_ops

import togsim
from togsim_ir import DType
from togsim_tile.definition import Op, registry
from togsim_tile.reference import table
from togsim_tile.table import OPS


@pytest.mark.parametrize(("number", "dtype"), list(enumerate(DType)))
def test_ops(number, dtype):
    check_ops(["small8", "tpuv3"][number % 2], dtype, *EDGES[[2, 5, 3, 2, 4][number % 5]])


def test_an_op_needs_a_lowering_and_a_name_of_its_own():
    add = OPS["add"]
    with pytest.raises(togsim.Error, match="the op twice has no lowering"):
        Op("twice", "twice(a)", 1, add.rule, lambda a: 2 * a, None)
    with pytest.raises(togsim.Error, match="the op add is defined twice"):
        registry(add, Op("add", "a + b", 2, add.rule, add.reference, add.lowering))


def test_the_manual_has_the_table_of_ops():
    assert table() in (Path(__file__).parents[2] / "docs/tile_language.md").read_text()
