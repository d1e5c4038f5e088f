import math

import pytest

from nanaref.runner.limits import Limits
from nanaref.runner.match.batch_size import LARGEST_BATCH, BatchSizer


def warmed_up(seconds_each, wire=0.0):
    """The bot starts no decision after the slice."""
    sizer, sizes = BatchSizer(Limits()), []
    for _ in range(30):
        sizes.append(sizer.batch_size)
        answered = min(sizes[-1], math.ceil(Limits().time_slice / seconds_each))
        sizer.record(sizes[-1], answered, wire + answered * seconds_each)
    return sizer, sizes


def test_a_batch_starts_at_one_and_grows_to_what_fits_the_time_slice():
    first, *later = warmed_up(1e-5)[1][:4]
    assert first == 1 < later[0] < later[1] < later[2]
    assert warmed_up(1e-6)[1][-1] == LARGEST_BATCH
    assert warmed_up(0.0039)[1][-1] == 6
    assert set(warmed_up(0.1)[1]) == {1}


@pytest.mark.parametrize("wire", [0.001, 0.012, 0.025])
def test_a_quick_bot_gets_batches_over_a_slow_wire(wire):
    assert warmed_up(1e-6, wire)[1][-1] == LARGEST_BATCH


def test_one_batch_is_enough_to_tell_a_slow_bot_from_a_slow_wire():
    assert warmed_up(0.021, wire=0.001)[1][2:] == [1] * 28


@pytest.mark.parametrize("seconds", [0.001, 0.015])
def test_single_calls_earn_a_batch_that_would_be_in_time_if_they_were_all_thought(seconds):
    sizer = BatchSizer(Limits())
    for _ in range(30):
        sizer.record(1, 1, seconds)
    assert seconds < sizer.batch_size * seconds < Limits().move_time


def singles_before_a_batch(sizer):
    singles = 0
    while sizer.batch_size == 1:
        sizer.record(1, 1, 1e-5)
        singles += 1
    return singles


def test_unexplained_failures_of_batches_mean_ever_longer_spells_of_single_calls():
    sizer, spells = warmed_up(1e-5)[0], []
    for _ in range(3):
        sizer.record_failure(sizer.batch_size)
        spells.append(singles_before_a_batch(sizer))
    assert 1 < spells[0] < spells[1] < spells[2]


def test_a_failure_that_one_decision_explains_is_no_strike():
    sizer = warmed_up(1e-5)[0]
    sizer.record_failure(sizer.batch_size)
    sizer.pardon()
    assert singles_before_a_batch(sizer) == 1


def test_a_long_look_at_unanswered_decisions_is_a_strike():
    sizer = warmed_up(1e-5)[0]
    sizer.record(400, 399, 0.5)
    assert singles_before_a_batch(sizer) > 1


def test_a_bot_with_a_fixed_cost_for_each_call_gets_batches_if_it_answers_them_whole():
    sizer = BatchSizer(Limits())
    sizer.allow_long_calls()
    for _ in range(30):
        sizer.record(sizer.batch_size, sizer.batch_size, 0.03)
    assert sizer.batch_size == LARGEST_BATCH
