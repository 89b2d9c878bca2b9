import math

import pytest
import torch

from tools.conformance import results
from tools.conformance.comparison import difference
from tools.conformance.results import Outcome, Verdict

X = torch.tensor([1.0, math.nan, 100.0])


@pytest.mark.parametrize("got", [[X * 1.001], [X.nan_to_num()], [X.double()], [X[None]], [X, X], [1.0]])
def test_a_wrong_result_is_noticed(got):
    assert difference(got, [X])
    assert not difference([X * 1.00001], [X])


def test_integers_are_exact_and_random_values_are_numbers():
    assert difference(torch.tensor(10**9), torch.tensor(10**9 + 1))
    assert difference(X, torch.zeros(3), random=True)
    assert not difference(torch.ones(3), torch.zeros(3), random=True)


def test_the_page_shows_the_latest_outcomes_and_keeps_its_text(tmp_path):
    path = tmp_path / "results.jsonl"
    for name, verdict in (("add", Verdict.WRONG), ("svd", Verdict.REFUSED), ("add", Verdict.PASSED)):
        results.append(path, name, "float32", Outcome(verdict))
    page = results.with_tables(results.with_tables("Before\n", {}) + "After\n", results.load(path))
    assert page.startswith("Before\n") and page.endswith("After\n")
    assert "| float32 | 2 | 1 | 0 | 1 | 0 | 0 |" in page
    assert "| passed | `add` |\n| refused | `svd` |" in page


def test_a_line_cut_short_loses_only_itself(tmp_path):
    path = tmp_path / "results.jsonl"
    results.append(path, "add", "int32", Outcome(Verdict.PASSED))
    path.write_text(path.read_text() + '\n{"op": "su')
    results.append(path, "mul", "int32", Outcome(Verdict.PASSED))
    assert list(results.load(path)) == [("add", "int32"), ("mul", "int32")]
