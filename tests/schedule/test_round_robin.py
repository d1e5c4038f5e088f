from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nanaref.schedule.round_robin import make_schedule


def pair_counts(lineups, bots):
    met = Counter(pair for lineup in lineups.tolist() for pair in combinations(sorted(lineup), 2))
    return np.array([met[pair] for pair in combinations(range(bots), 2)])


def spread(values, bots):
    return np.ptp(np.bincount(np.ravel(values), minlength=bots))


@given(st.integers(3, 6), st.integers(0, 80), st.integers(1, 60))
@example(4, 56, 400)
@example(4, 196, 133)
@example(4, 496, 20)
@example(6, 0, 7)
def test_a_fresh_plan_is_balanced(seats, spare_bots, matches):
    bots = seats + spare_bots
    lineups = make_schedule([matches] * bots, seats, seed=matches).lineups
    assert all(len(set(lineup)) == seats for lineup in lineups.tolist())
    assert set(np.bincount(lineups.ravel(), minlength=bots)) <= {matches, matches + 1}
    by_seat = [np.bincount(lineups[:, seat], minlength=bots) for seat in range(seats)]
    assert np.ptp(by_seat, axis=0).max() <= 2
    pairs = pair_counts(lineups, bots)
    assert np.abs(pairs - pairs.mean()).max() <= 2
    assert pairs.min() > 0 or pairs.mean() < 2


def test_a_cycle_has_every_lineup_in_every_rotation_and_cycles_vary_the_order():
    schedule = make_schedule([6 * 40] * 6, 4, seed=1)
    assert len(schedule.lineups) == 6 * 60
    first = set(map(tuple, schedule.lineups[:60].tolist()))
    assert Counter(map(frozenset, first)) == dict.fromkeys(
        map(frozenset, combinations(range(6), 4)), 4
    )
    assert all((*lineup[1:], lineup[0]) in first for lineup in first)
    assert len(set(map(tuple, schedule.lineups.tolist()))) == 6 * 5 * 4 * 3


@pytest.mark.parametrize("bots", [6, 9, 60])
def test_a_run_that_stops_early_is_nearly_even(bots):
    lineups = make_schedule([250] * bots, 4, seed=1).lineups
    assert max(spread(lineups[:played], bots) for played in range(1, len(lineups), 7)) <= 4


def test_each_bot_sits_after_each_other_about_equally_often():
    lineups = make_schedule([400] * 12, 4, seed=1).lineups.tolist()
    follows = Counter(pair for lineup in lineups for pair in pairwise([*lineup, lineup[0]]))
    assert len(follows) == 12 * 11
    assert max(follows.values()) - min(follows.values()) <= 4


@pytest.mark.parametrize(("newcomers", "matches"), [(1, 400), (2, 780)])
def test_a_newcomer_plays_only_what_it_needs_against_evenly_spread_opponents(newcomers, matches):
    lineups = make_schedule([400] * newcomers + [0] * (60 - newcomers), 4, seed=1).lineups
    assert len(lineups) == matches
    own, *opponents = np.bincount(lineups[(lineups == 0).any(axis=1)].ravel())
    assert own == 400
    assert np.ptp(opponents) <= 3


def test_a_large_field_plays_in_heats_of_few_bots():
    schedule = make_schedule([100] * 200, 4, seed=1)
    sizes = [
        len(np.unique(schedule.lineups[schedule.heats == heat])) for heat in set(schedule.heats)
    ]
    assert max(sizes) <= 64
    assert sum(sizes) < 7 * 200


def test_an_uneven_top_up_of_a_large_field_plays_in_heats_too():
    needs = [60] * 50 + [62] * 49 + [80]
    schedule = make_schedule(needs, 4, seed=1)
    assert (np.bincount(schedule.lineups.ravel()) >= needs).all()
    assert len(schedule.lineups) < 1.05 * sum(needs) / 4
    assert (schedule.heats > 0).mean() > 0.9


def test_a_bot_that_is_behind_catches_up_before_the_whole_cycles():
    schedule = make_schedule([120] + [60] * 5, 4, seed=1)
    assert (schedule.lineups[:60] == 0).any(axis=1).mean() > 0.9


@pytest.mark.parametrize(("bots", "room"), [(30, 12), (60, 14), (100, 30)])
def test_a_field_that_does_not_fit_meets_evenly_in_heats_that_do(bots, room):
    schedule = make_schedule([400] * bots, 4, seed=1, bots_at_once=room)
    lineups, heats = schedule.lineups, schedule.heats
    assert max(len(np.unique(lineups[heats == heat])) for heat in set(heats) - {0}) <= room
    assert (heats == 0).mean() < 0.01 and set(np.bincount(lineups.ravel())) == {400}
    met = np.zeros((bots, bots))
    np.add.at(met, (lineups[:, :, None], lineups[:, None, :]), 1)
    pairs = met[~np.eye(bots, dtype=bool)]
    assert 0.7 < pairs.min() / pairs.mean() < np.quantile(pairs, 0.98) / pairs.mean() < 1.3
