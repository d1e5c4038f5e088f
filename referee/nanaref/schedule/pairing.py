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
_JITTER = 0.5  # in meetings too
_OVERRIDING = 1e9

_CANDIDATES = 400  # swaps that are weighed for each pair that is out of tolerance
_STUCK_AFTER = 20  # fruitless rounds of repair
_GIVE_UP_AFTER = 200
_PAIRS_IN_A_ROUND = 20  # a round with more to mend counts as several
_REACH_FOR_EACH_BOT = 8  # places: a swap with a nearby match keeps the pace even
_NEARBY_MATCHES = 4
_COST_OF_CROSSING_HEATS = 5.0
_COST_OF_INTOLERANCE = 30


def choose_lineups(quotas: Ints, seats: int, excess: Floats, rng: np.random.RandomState) -> Ints:
    """Greedily seat each bot `quotas[bot]` times, at an even pace."""
    matches = int(quotas.sum()) // seats
    lineups = np.empty((matches, seats), dtype=np.int64)
    left = quotas.copy()
    stride = _COST_OF_A_LEAD * quotas.mean() / np.maximum(quotas, 1)
    lead = np.where(quotas > 0, stride / 2, np.inf)
    for match in range(matches):
        cost = lead + _JITTER * rng.random_sample(len(quotas))
        cost[left == matches - match] -= _OVERRIDING  # these must play in every match that remains
        lineup = lineups[match]
        for seat in range(seats):
            bot = cost.argmin()
            lineup[seat] = bot
            cost += excess[bot]
            cost[bot] = np.inf
        _count(excess, lineup, +1)
        left[lineup] -= 1
        lead[lineup] = np.where(left[lineup] > 0, lead[lineup] + stride[lineup], np.inf)
    return lineups


def _count(excess: Floats, lineup: Ints, change: int) -> None:
    """Add one match's meetings to `excess`, or take them away."""
    excess[lineup[:, None], lineup] += change
    excess[lineup, lineup] = 0


def repair(lineups: Ints, heats: Ints, excess: Floats, rng: np.random.RandomState) -> None:
    """Swap bots between matches until every pair is within tolerance, or no swap helps."""
    fewest = np.inf
    fruitless = 0
    while fruitless < _GIVE_UP_AFTER:
        pairs = np.argwhere(np.triu(np.abs(excess) > TOLERANCE))
        if not len(pairs):
            return
        if len(pairs) < fewest:
            fewest = len(pairs)
            fruitless = 0
        fruitless += 1 + len(pairs) // _PAIRS_IN_A_ROUND
        is_stuck = fruitless > _STUCK_AFTER
        for pair in pairs:
            first, second = rng.permutation(pair)
            if abs(excess[first, second]) > TOLERANCE:
                _improve(lineups, heats, excess, first, second, rng, is_stuck)


def _improve(
    lineups: Ints,
    heats: Ints,
    excess: Floats,
    first: int,
    second: int,
    rng: np.random.RandomState,
    is_stuck: bool,
) -> None:
    """Make the best of some swaps that would part or join the pair. If stuck, even a bad one."""
    seats = lineups.shape[1]
    with_first = np.flatnonzero(lineups == first)
    with_second = np.flatnonzero(lineups == second)
    # A place is a match and a seat in one number. Each candidate swaps two places.
    if excess[first, second] > 0:
        shared = with_second[np.isin(with_second // seats, with_first // seats)]
        if not len(shared):
            return
        here = rng.choice(shared, _CANDIDATES)
        reach = lineups.size if is_stuck else _REACH_FOR_EACH_BOT * len(excess)
        there = np.clip(here + rng.randint(-reach, reach, _CANDIDATES), 0, lineups.size - 1)
    else:
        if not len(with_first) or not len(with_second):
            return
        beside = rng.choice(with_first, _CANDIDATES)
        here = beside - beside % seats + (beside + rng.randint(1, seats, _CANDIDATES)) % seats
        offsets = rng.randint(-_NEARBY_MATCHES, _NEARBY_MATCHES, _CANDIDATES)
        if is_stuck:
            there = rng.choice(with_second, _CANDIDATES)
        else:
            there = with_second.take(np.searchsorted(with_second, here) + offsets, mode="clip")

    change = _change_in_strain(lineups, excess, here, there)
    # A swap across heats makes a worker start bots that it would not otherwise need.
    change += _COST_OF_CROSSING_HEATS * (heats[here // seats] != heats[there // seats])
    best = change.argmin()
    if change[best] < 0 or (is_stuck and np.isfinite(change[best])):
        places = [here[best], there[best]]
        for place in places:
            _count(excess, lineups[place // seats], -1)
        lineups.flat[places] = lineups.flat[places[::-1]]
        for place in places:
            _count(excess, lineups[place // seats], +1)


def _change_in_strain(lineups: Ints, excess: Floats, here: Ints, there: Ints) -> Floats:
    """For each swap of two places. It is infinite where a bot would sit twice in a match."""
    seats = lineups.shape[1]
    change = np.zeros(len(here))
    for ours, theirs in ((here, there), (there, here)):
        lineup = lineups[ours // seats]
        other = lineups[theirs // seats]
        leaving = lineups.flat[ours][:, None]
        arriving = lineups.flat[theirs][:, None]
        is_in_both = (lineup[:, :, None] == other[:, None, :]).any(axis=2)
        affected = (lineup != leaving) & ~is_in_both
        parted = excess[leaving, lineup]
        joined = excess[arriving, lineup]
        each = _strain(parted - 1) - _strain(parted) + _strain(joined + 1) - _strain(joined)
        change += (each * affected).sum(axis=1)
        change[(lineup == arriving).any(axis=1)] = np.inf
    return change


def _strain(excess: Floats) -> Floats:
    """How bad it is that a pair meets so much too often or too seldom."""
    beyond = np.abs(excess) - TOLERANCE
    strain: Floats = excess**2 + np.where(beyond > 0, _COST_OF_INTOLERANCE * (1 + beyond), 0)
    return strain
