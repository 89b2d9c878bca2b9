from togsim_executor.steady_state import is_settled


def test_repeats_that_are_short_or_disagree_stand_for_no_others() -> None:
    assert is_settled([100_000, 100_200, 99_900])
    assert not any(map(is_settled, ([10**6] * 2, [1000] * 9, [100_000, 101_000, 99_500])))
