"""How dimensions fall onto vectors."""

from togsim_graph_ir import Dim
from togsim_ir.lanes import VectorShape
from togsim_loops.geometry import Geometry, VectorLayout, loop_over

ROWS, COLUMNS = Dim(0, 20), Dim(1, 16)
SHAPE = VectorShape(1, 4, 8)


def geometry(row, idle_lanes=0):
    layout = VectorLayout(SHAPE, COLUMNS, row, idle_lanes)
    return Geometry(layout, {ROWS: loop_over(ROWS, 8), COLUMNS: loop_over(COLUMNS, 16)})


def test_a_vector_covers_rows_by_lanes():
    assert geometry(ROWS).counts == {ROWS: 2, COLUMNS: 2}
    assert [geometry(ROWS).is_ragged(dim) for dim in (ROWS, COLUMNS)] == [True, False]


def test_without_a_row_axis_the_lane_axis_runs_through_the_rows():
    assert geometry(None).counts == {ROWS: 8, COLUMNS: 1}
    assert geometry(None).is_ragged(COLUMNS)


def test_idle_lanes_take_more_vectors():
    assert geometry(ROWS, idle_lanes=3).counts[COLUMNS] == 4
