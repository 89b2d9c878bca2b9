"""A packed format is told by its values. tests/test_matrix_unit.py runs whole quantised matmuls."""

import numpy as np
import pytest

from togsim_graph_ir import Dim, apply, as_index, cast, const, linear, load
from togsim_quantisation.codes import Code
from togsim_quantisation.evaluation import range_of, table_of
from togsim_target import DType

PLACE = Dim.fresh(2)
BYTE = load("w", DType.U8, as_index(Dim.fresh(64)))


def nibble(first_shift, mask=15):
    shift = cast(linear([(PLACE, 4 - 2 * first_shift)], first_shift), DType.U8)
    return cast(apply("and", apply("shift_right", BYTE, shift), const(mask, DType.U8)), DType.I32)


def number(value):
    return const(value, DType.I32)


@pytest.mark.parametrize(
    ("node", "dtype", "high_first", "offset"),
    [
        (nibble(0), DType.U4X2, False, 0),
        (apply("sub", nibble(4), number(8)), DType.U4X2, True, -8),
        (apply("sub", apply("xor", nibble(0), number(8)), number(8)), DType.I4X2, False, 0),
        (apply("sub", cast(BYTE, DType.I32), number(128)), DType.U8, False, -128),
    ],
)
def test_a_format_is_found_and_unpacks_to_the_same_numbers(node, dtype, high_first, offset):
    code = Code.of(node, {})
    assert (code.dtype, code.high_first, code.offset) == (dtype, high_first, offset)
    theirs, ours = (table_of(each, BYTE, code.place, {}) for each in (node, code.number))
    assert np.array_equal(theirs, ours + offset)


@pytest.mark.parametrize("node", [nibble(0, mask=7), apply("mul", nibble(0), nibble(4))])
def test_other_functions_of_a_byte_have_no_format(node):
    assert Code.of(node, {}) is None


def test_a_range_that_wraps_is_that_of_its_type():
    assert range_of(apply("sub", nibble(0), number(8))) == (-8, 7)
    assert range_of(apply("sub", cast(nibble(0), DType.U8), const(8, DType.U8))) == (0, 255)
