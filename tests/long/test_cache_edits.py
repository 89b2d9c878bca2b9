"""A warm cache gives what an empty one does, after each of 2,000 edits."""

from tests.cache_edits import check_edits


def test_edits(tmp_path):
    check_edits(seed=0, count=2000, folder=tmp_path)
