import pytest

from togsim_graph_ir import Run, find_runs


@pytest.mark.parametrize(
    ("kinds", "runs"),
    [
        ("", []),
        ("abababc", [(0, 7, 1)]),
        ("xababababay", [(0, 1, 1), (1, 2, 4), (9, 2, 1)]),
        ("aaaab" * 5, [(0, 5, 5)]),
    ],
)
def test_runs_of_a_block(kinds: str, runs: list) -> None:
    assert list(find_runs(kinds, 4)) == [Run(*run) for run in runs]
