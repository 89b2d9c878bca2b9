"""A warm cache gives what an empty one does. //tests/long:cache_edits makes 2,000 edits."""

from tests.cache_edits import check_edits


def test_edits(tmp_path):
    check_edits(seed=1, count=8, folder=tmp_path)
