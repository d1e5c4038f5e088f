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
_LEAD_COST = 2.0  # in meetings, for each match that a bot is ahead of the others
_JITTER = 0.5  # in meetings too
_FORCED_PRIORITY = 1e9

_CANDIDATES = 400  # swaps that are weighed for each pair that is out of tolerance
_STUCK_AFTER = 20  # iterations of `repair` with no improvement
_GIVE_UP_AFTER = 200
_PAIRS_PER_ITERATION = 20  # an iteration with more pairs to repair counts as several
_SWAP_RANGE_PER_BOT = 8  # places: a swap with a nearby match keeps the pace even
_NEARBY_MATCHES = 4
_CROSS_HEAT_COST = 5.0
_OUT_OF_TOLERANCE_COST = 30


def choose_lineups(quotas: Ints, seats: int, excess: Floats, rng: np.random.RandomState) -> Ints:
    """Greedily seat each bot `quotas[bot]` times, at an even pace."""
    matches = int(quotas.sum()) // seats
    lineups = np.empty((matches, seats), dtype=np.int64)
    left = quotas.copy()
    stride = _LEAD_COST * quotas.mean() / np.maximum(quotas, 1)
    lead = np.where(quotas > 0, stride / 2, np.inf)
    for match in range(matches):
        cost = lead + _JITTER * rng.random_sample(len(quotas))
        cost[left == matches - match] -= (
            _FORCED_PRIORITY  # these must play in every match that remains
        )
        lineup = lineups[match]
        for seat in range(seats):
            bot = cost.argmin()
            lineup[seat] = bot
            cost += excess[bot]
            cost[bot] = np.inf
        _add_meetings(excess, lineup, +1)
        left[lineup] -= 1
        lead[lineup] = np.where(left[lineup] > 0, lead[lineup] + stride[lineup], np.inf)
    return lineups


def _add_meetings(excess: Floats, lineup: Ints, change: int) -> None:
    """Add one match's meetings to `excess`, or take them away."""
    excess[lineup[:, None], lineup] += change
    excess[lineup, lineup] = 0


def repair(
    lineups: Ints,
    heats: Ints,
    excess: Floats,
    rng: np.random.RandomState,
    keeps_heats: bool = False,
) -> None:
    """Swap bots between matches until every pair is within tolerance, or no swap helps."""
    cross_heat_cost = np.inf if keeps_heats else _CROSS_HEAT_COST
    min_bad_pairs = np.inf
    stalled_iterations = 0
    while stalled_iterations < _GIVE_UP_AFTER:
        pairs = np.argwhere(np.triu(np.abs(excess) > TOLERANCE))
        if not len(pairs):
            return
        if len(pairs) < min_bad_pairs:
            min_bad_pairs = len(pairs)
            stalled_iterations = 0
        stalled_iterations += 1 + len(pairs) // _PAIRS_PER_ITERATION
        is_stuck = stalled_iterations > _STUCK_AFTER
        for pair in pairs:
            first, second = rng.permutation(pair)
            if abs(excess[first, second]) > TOLERANCE:
                _improve(lineups, heats, excess, first, second, rng, is_stuck, cross_heat_cost)


def _improve(
    lineups: Ints,
    heats: Ints,
    excess: Floats,
    first: int,
    second: int,
    rng: np.random.RandomState,
    is_stuck: bool,
    cross_heat_cost: float,
) -> None:
    """Apply the best of some random swaps that part or join the pair. If stuck, even a bad one."""
    seats = lineups.shape[1]
    with_first = np.flatnonzero(lineups == first)
    with_second = np.flatnonzero(lineups == second)
    # A place is a match and a seat in one number. Each candidate swaps two places.
    if excess[first, second] > 0:
        shared = with_second[np.isin(with_second // seats, with_first // seats)]
        if not len(shared):
            return
        here = rng.choice(shared, _CANDIDATES)
        swap_range = lineups.size if is_stuck else _SWAP_RANGE_PER_BOT * len(excess)
        there = np.clip(
            here + rng.randint(-swap_range, swap_range, _CANDIDATES), 0, lineups.size - 1
        )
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

    change = _penalty_change(lineups, excess, here, there)
    # A swap across heats makes a worker start bots that it would not otherwise need.
    change += np.where(heats[here // seats] != heats[there // seats], cross_heat_cost, 0)
    best = change.argmin()
    if change[best] < 0 or (is_stuck and np.isfinite(change[best])):
        places = [here[best], there[best]]
        for place in places:
            _add_meetings(excess, lineups[place // seats], -1)
        lineups.flat[places] = lineups.flat[places[::-1]]
        for place in places:
            _add_meetings(excess, lineups[place // seats], +1)


def _penalty_change(lineups: Ints, excess: Floats, here: Ints, there: Ints) -> Floats:
    """The change in penalty for each swap. It is infinite if a bot would sit twice in a match."""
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
        each = _penalty(parted - 1) - _penalty(parted) + _penalty(joined + 1) - _penalty(joined)
        change += (each * affected).sum(axis=1)
        change[(lineup == arriving).any(axis=1)] = np.inf
    return change


def _penalty(excess: Floats) -> Floats:
    """The cost of a pair meeting `excess` times too often or too seldom."""
    beyond = np.abs(excess) - TOLERANCE
    penalty: Floats = excess**2 + np.where(beyond > 0, _OUT_OF_TOLERANCE_COST * (1 + beyond), 0)
    return penalty
