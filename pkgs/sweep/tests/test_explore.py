"""The search, on figures that a formula gives. //tests/long:search has simulated ones."""

import pytest

from togsim_sweep import Exploration, Goals, Grid
from togsim_target import Error

SPACE = Grid.checked({"dram_channels": range(1, 21), "num_cores": range(20, 0, -1), "dram_refresh": [True, False]})


def figures(point):
    channels, cores = point["dram_channels"], point["num_cores"]
    if cores == 7:
        return {"error": "impossible"}
    return {"time_ns": (1 + point["dram_refresh"]) * 100 / min(channels, cores), "area_mm2": channels + cores}


def search(trials, limits=(), seed=0, space=SPACE):
    exploration = Exploration(space, Goals.parse(["time_ns", "area_mm2"], [], limits), trials, seed)
    return exploration.search(lambda points: [figures(point) for point in points])


def test_a_search_is_seeded_repeats_no_point_and_more_trials_retrace_it():
    def path(rows):
        return [tuple(row[key] for key in SPACE.keys) for row in rows]

    longer = path(search(45))
    assert len(set(longer)) == 45 and path(search(29)) == longer[:29] != path(search(29, seed=1))


def test_it_learns_the_limits_and_the_front_keeps_to_them():
    rows = search(80, ["area_mm2 <= 10", "time_ns<100"])
    front = [row for row in rows if row["pareto"]]
    assert {(row["dram_channels"], row["num_cores"], row["dram_refresh"]) for row in front} == {
        (size, size, False) for size in (2, 3, 4, 5)
    }
    assert all(("area_mm2<=10" in row.get("breaks", ())) == (row.get("area_mm2", 0) > 10) for row in rows)


def test_it_finds_most_of_a_long_front_and_the_best_of_one_figure():
    # The front has 19 of the 800 points, so as many random ones would hold three.
    best = [row for row in search(120) if row["dram_channels"] == row["num_cores"] != 7 and not row["dram_refresh"]]
    assert len(best) > 19 / 2
    largest = Exploration(SPACE, Goals.parse([], ["area_mm2"], ["time_ns>=10"]), 60)
    rows = largest.search(lambda points: [figures(point) for point in points])
    assert [row["area_mm2"] for row in rows if row["pareto"]] == [40]


def test_a_small_space_is_timed_whole_and_an_impossible_point_is_a_row():
    space = Grid.checked({"dram_channels": [6, 6], "num_cores": [5, 6, 7, 8], "dram_refresh": [False]})
    assert [(row["pareto"], "error" in row) for row in search(100, space=space)] == [
        (True, False),
        (True, False),
        (False, True),
        (False, False),
    ]
    assert not any(row["pareto"] for row in search(3, ["area_mm2<0"], space=space))


def test_a_maximised_figure():
    points = [{"cycles": 1, "array_utilisation": 0.5}, {"cycles": 1, "array_utilisation": 0.6}]
    assert Goals.parse(["cycles"], ["array_utilisation"], []).front(points) == {1}


@pytest.mark.parametrize(
    ("minimise", "limit", "message"),
    [
        ("time", "power_w<1", "no figure 'time'. Did you mean time_ns?"),
        ("time_ns", "area<=1", "no figure 'area'"),
        ("time_ns,time_ns", "power_w<1", "an objective twice"),
        *(
            ("time_ns", limit, "must be a figure")
            for limit in ("area_mm2<=10*10", "exit()", "area_mm2<=nan", "1<cycles<2")
        ),
    ],
)
def test_goals_are_parsed_and_never_run(minimise, limit, message):
    with pytest.raises(Error, match=message):
        Goals.parse(minimise.split(","), [], [limit])
