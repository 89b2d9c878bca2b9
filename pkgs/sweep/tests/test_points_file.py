"""CSV files of points, as people and spreadsheets save them."""

import pytest

from togsim_sweep import read_points
from togsim_target import Error

POINTS = [{"name": "a, b", "vpu_num_lanes": 32, "core_freq_mhz": 937.5}, {"name": "c", "vpu_num_lanes": 64}]
CLEAN = 'name,vpu_num_lanes,core_freq_mhz\n"a, b",32,937.5\nc,64,\n'


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", ",\r\n").encode("utf-8-sig"),
        f"Our chips\n,,\n# first try\n{CLEAN}\n# done, at last".encode(),
        b"sep=;\nName; VPU num lanes ;core_freq_mhz\na, b;32;937.5\nc; 64",
        "name;Notes;vpu_num_lanes;core_freq_mhz\na,\N{NO-BREAK SPACE}b;1.000 sold;32;937,5\nc;;64".encode(),
        "name\tvpu_num_lanes\tcore_freq_mhz\ra, b\t32\t937.5\rc\t64\t".encode("utf-16"),
    ],
)
def test_the_same_points(tmp_path, contents):
    (tmp_path / "points.csv").write_bytes(contents)
    assert read_points(tmp_path / "points.csv") == POINTS


def test_a_full_row_is_no_comment(tmp_path):
    (tmp_path / "points.csv").write_text("name,num_cores\n# 1,2\n")
    assert read_points(tmp_path / "points.csv") == [{"name": "# 1", "num_cores": 2}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,vpu_lanes\na,1", ":1: the header has the unknown setting 'vpu_lanes'. Did you mean vpu_num_lanes?"),
        ("name,Name\na,b", ":1: the header has name twice"),
        ("core_freq_mhz\n\n1,000", ":3: column 2 has '000'"),
        ("name;core_freq_mhz\na;1.000", ":2: 1.000 may have a thousands separator"),
        ("name\n", ": expected a header"),
        ("", ": expected a header"),
    ],
)
def test_refusals(tmp_path, text, message):
    (tmp_path / "points.csv").write_text(text)
    with pytest.raises(Error, match=f"points.csv{message}"):
        read_points(tmp_path / "points.csv")
