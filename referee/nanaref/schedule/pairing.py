"""Choosing lineups so that every pair of bots meets about as often as it should.

`excess[a, b]` is how many more times a and b meet than they should. It starts negative, and each
function here keeps it up to date.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]

TOLERANCE = 2 - 1e-6
_COST_OF_A_LEAD = 2.0  # in meetings, for each match that a bot is ahead of the others
_CANDIDATES = 400


def choose_lineups(quotas: Ints, seats: int, excess: Floats, rng: np.random.RandomState) -> Ints:
    """Greedily seat each bot `quotas[bot]` times, at an even pace."""
    matches = int(quotas.sum()) // seats
    lineups = np.empty((matches, seats), dtype=np.int64)
    left = quotas.copy()
    stride = _COST_OF_A_LEAD * quotas.mean() / np.maximum(quotas, 1)
    lead = np.where(quotas > 0, stride / 2, np.inf)
    for match in range(matches):
        cost = lead + 0.5 * rng.random_sample(len(quotas))
        cost[left == matches - match] -= 1e9  # these must play in every match that remains
        lineup = lineups[match]
        for seat in range(seats):
            lineup[seat] = bot = cost.argmin()
            cost += excess[bot]
            cost[bot] = np.inf
        _count(excess, lineup, +1)
        left[lineup] -= 1
        lead[lineup] = np.where(left[lineup] > 0, lead[lineup] + stride[lineup], np.inf)
    return lineups


def _count(excess: Floats, lineup: Ints, change: int) -> None:
    excess[lineup[:, None], lineup] += change
    excess[lineup, lineup] = 0


def repair(lineups: Ints, heats: Ints, excess: Floats, rng: np.random.RandomState) -> None:
    """Swap bots between matches until every pair is within tolerance, or no swap helps."""
    fewest, fruitless = np.inf, 0
    while fruitless < 200 and len(pairs := np.argwhere(np.triu(np.abs(excess) > TOLERANCE))):
        if len(pairs) < fewest:
            fewest, fruitless = len(pairs), 0
        fruitless += 1 + len(pairs) // 20
        for pair in pairs:
            first, second = rng.permutation(pair)
            if abs(excess[first, second]) > TOLERANCE:
                _improve(lineups, heats, excess, first, second, rng, is_stuck=fruitless > 20)


def _improve(
    lineups: Ints,
    heats: Ints,
    excess: Floats,
    first: int,
    second: int,
    rng: np.random.RandomState,
    is_stuck: bool,
) -> None:
    seats = lineups.shape[1]
    with_first, with_second = (np.flatnonzero(lineups == bot) for bot in (first, second))
    # A place is a match and a seat in one number. Each candidate swaps two places.
    if excess[first, second] > 0:
        shared = with_second[np.isin(with_second // seats, with_first // seats)]
        if not len(shared):
            return
        here = rng.choice(shared, _CANDIDATES)
        reach = lineups.size if is_stuck else 8 * len(excess)
        there = np.clip(here + rng.randint(-reach, reach, _CANDIDATES), 0, lineups.size - 1)
    else:
        if not len(with_first) or not len(with_second):
            return
        beside = rng.choice(with_first, _CANDIDATES)
        here = beside - beside % seats + (beside + rng.randint(1, seats, _CANDIDATES)) % seats
        nearby = np.searchsorted(with_second, here) + rng.randint(-4, 4, _CANDIDATES)
        there = (
            rng.choice(with_second, _CANDIDATES)
            if is_stuck
            else with_second.take(nearby, mode="clip")
        )

    change = _change_in_strain(lineups, excess, here, there)
    # A swap across heats makes a worker start bots that it would not otherwise need.
    change += 5.0 * (heats[here // seats] != heats[there // seats])
    best = change.argmin()
    if change[best] < 0 or (is_stuck and np.isfinite(change[best])):
        places = [here[best], there[best]]
        for place in places:
            _count(excess, lineups[place // seats], -1)
        lineups.flat[places] = lineups.flat[places[::-1]]
        for place in places:
            _count(excess, lineups[place // seats], +1)


def _change_in_strain(lineups: Ints, excess: Floats, here: Ints, there: Ints) -> Floats:
    seats = lineups.shape[1]
    change = np.zeros(len(here))
    for ours, theirs in ((here, there), (there, here)):
        lineup, other = lineups[ours // seats], lineups[theirs // seats]
        leaving, arriving = lineups.flat[ours][:, None], lineups.flat[theirs][:, None]
        affected = (lineup != leaving) & (lineup[:, :, None] != other[:, None, :]).all(axis=2)
        parted, joined = excess[leaving, lineup], excess[arriving, lineup]
        each = _strain(parted - 1) - _strain(parted) + _strain(joined + 1) - _strain(joined)
        change += (each * affected).sum(axis=1)
        change[(lineup == arriving).any(axis=1)] = np.inf
    return change


def _strain(excess: Floats) -> Floats:
    beyond = np.abs(excess) - TOLERANCE
    strain: Floats = excess**2 + np.where(beyond > 0, 30 * (1 + beyond), 0)
    return strain
