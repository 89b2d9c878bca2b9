from togsim_executor.steady_state import is_settled


def test_repeats_that_are_short_or_disagree_stand_for_no_others() -> None:
    assert is_settled([400_000, 400_800, 399_600], 32)
    assert not any(is_settled(each, 9) for each in ([10**6] * 2, [1000] * 8, [400_000, 404_000, 398_000]))


def test_short_blocks_are_sampled_for_long_enough_to_drift():
    assert [is_settled([50_000] * count, 100) for count in (19, 20)] == [False, True]
    assert [is_settled([50_000] * count, 12) for count in (5, 6)] == [False, True]
