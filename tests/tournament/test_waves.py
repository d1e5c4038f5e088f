"""What to play next, as a pure function."""

import numpy as np

from nanaref.rating.separation import RatingGaps, place_ranges
from nanaref.tournament.waves import PlanState, Targets, next_wave


def gaps(ratings, variance=0.02):
    mu = np.array(ratings, float)
    return RatingGaps(mu[:, None] - mu, variance * (1 - np.eye(len(mu))))


def wave(ratings, further=0, baselines=(), **targets):
    so_far = PlanState(
        4, 100 * np.eye(len(ratings), dtype=int), 0, further, baselines, lambda: gaps(ratings)
    )
    return next_wave(so_far, Targets(100, **{"max_further": 600} | targets), seed=1)


def appearances(planned, bots):
    assert all(len(set(lineup)) == 4 for lineup in planned.lineups.tolist())
    return np.bincount(planned.lineups.ravel(), minlength=bots).tolist()


def test_the_round_robin_is_all_unless_more_is_asked_for():
    assert wave([30, 30, 20, 20, 10]) is None


def test_a_wave_seats_the_bots_whose_place_is_open_and_their_neighbours_to_fill_it():
    planned = wave([35, 30.1, 30, 26, 10, 5, 0], places=2)
    assert appearances(planned, 7) == [len(planned.lineups)] * 4 + [0] * 3
    assert wave([35, 30.1, 30, 26, 10], places=1) is None


def test_waves_end_at_the_limit():
    assert len(wave([30, 30, 30, 30], further=590, places=1).lineups) == 10
    assert wave([30, 30, 30, 30], further=600, places=1) is None


def test_a_baseline_takes_no_place_and_grades_play_only_what_is_undecided():
    assert wave([30, 30, 20, 10], baselines=[1], places=2) is None
    planned = wave([40, 40, 20.1, 20, 19.9, 19.8, 5], baselines=[3], grades=True)
    assert np.flatnonzero(appearances(planned, 7)).tolist() == [2, 3, 4, 5]


def test_a_grade_that_is_nearly_sure_gets_as_many_matches_as_a_close_one():
    planned = wave([20, 20, 20, 20, 20, 20.4, 40], baselines=[0], grades=True)
    *undecided, decided = appearances(planned, 7)
    assert max(undecided) - min(undecided) <= 1 and decided == 0


def test_copies_of_one_code_are_never_told_apart_however_lucky_one_is():
    lineups, ranks = np.tile([0, 1, 2, 3], (300, 1)), np.tile([0, 1, 2, 3], (300, 1))
    assert place_ranges(RatingGaps.of([0, 1, 2, 3], lineups, ranks, 2), range(4), 3)[0] == (1, 1)
    assert (
        place_ranges(RatingGaps.of([0, 0, 2, 3], lineups, ranks, 2), range(4), 3)[:2]
        == [(1, 2)] * 2
    )
