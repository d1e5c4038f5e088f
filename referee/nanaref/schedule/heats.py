"""Splitting a large field into heats, so that a worker needs few bots running at a time.

The bots are dealt onto a square grid whose side is prime. Each line of the grid is a heat, and
each set of parallel lines is a partition of the field. Two cells lie on exactly one line,
so every pair of bots gets its chance to meet.
"""

import math

import numpy as np

from nanaref.schedule.pairing import Floats, Ints, choose_lineups

MAX_HEAT_SIZE = 64
_PRIMES = (5, 7, 11, 13, 17, 19, 23, 29, 31)


def no_heats(lineups: Ints) -> Ints:
    """Heat 0 for each of `lineups`, which means no heat."""
    return np.zeros(len(lineups), dtype=np.int64)


def grid_side(bots: int, seats: int, bots_at_once: int = MAX_HEAT_SIZE) -> int:
    """The side of the grid for a field that needs heats, or 0 if it needs or allows none."""
    most = min(bots_at_once, MAX_HEAT_SIZE)
    # On a grid with empty cells, a line may have too few bots for a match.
    sides = [side for side in _PRIMES if side > seats and side**2 <= bots]
    if bots <= most or not sides:
        return 0
    return next((side for side in sides if side * math.ceil(bots / side**2) <= most), sides[-1])


def choose_in_heats(
    quotas: Ints, seats: int, side: int, excess: Floats, rng: np.random.RandomState
) -> tuple[Ints, Ints]:
    """Like `choose_lineups`, but with each match's heat too. The last few matches are in none."""
    bots = len(quotas)
    cells = rng.permutation(side**2)[rng.permutation(bots) % side**2]
    column, row = np.divmod(cells, side)
    # A partition gives each bot the number of its line.
    partitions = [column] + [(row + slope * column) % side for slope in range(side)]
    # When most pairs need not meet at all, fewer partitions do, and fewer processes are started.
    meetings_per_pair = quotas.mean() * (seats - 1) / (bots - 1)
    partitions = partitions[: max(2, math.ceil(meetings_per_pair * len(partitions)))]

    # Bots in one cell share every heat, so their meetings are spread over the partitions.
    in_one_cell = cells[:, None] == cells
    share_per_partition = np.where(in_one_cell, 1 / len(partitions), 1.0)
    np.fill_diagonal(share_per_partition, 0)
    weights = np.array(
        [
            (share_per_partition * (partition[:, None] == partition)).sum(axis=1)
            for partition in partitions
        ]
    )
    # How many matches each bot should have had by the end of each partition.
    due = quotas * np.cumsum(weights, axis=0) / weights.sum(axis=0)
    held_back = np.where(in_one_cell, -excess / len(partitions), 0)

    parts = []
    left = quotas.copy()
    for number, partition in enumerate(partitions):
        for line in range(side):
            members = np.flatnonzero(partition == line)
            block = np.ix_(members, members)
            owed = (due[number] - quotas + left)[members]
            postponed = held_back[block] * (len(partitions) - 1 - number)
            local = excess[block] + postponed
            chosen = choose_lineups(_whole_matches(owed, left[members], seats), seats, local, rng)
            excess[block] = local - postponed
            parts.append(members[chosen])
            left -= np.bincount(parts[-1].ravel(), minlength=bots)
    heats = np.repeat(np.arange(1, len(parts) + 1), [len(part) for part in parts])
    lineups = np.vstack(parts)

    # The leftovers may be too few bots to fill their matches: undo matches until they can.
    while left.max() * seats > left.sum():
        left[lineups[-1]] += 1
        excess[np.ix_(lineups[-1], lineups[-1])] -= 1 - np.eye(seats)
        lineups = lineups[:-1]
        heats = heats[:-1]
    leftover = choose_lineups(left, seats, excess, rng)
    return np.vstack([lineups, leftover]), np.append(heats, no_heats(leftover))


def _whole_matches(owed: Floats, max_quotas: Ints, seats: int) -> Ints:
    """Quotas near `owed` that whole matches can meet."""
    quotas: Ints = np.clip(np.ceil(owed - 1e-9), 0, max_quotas).astype(np.int64)
    while quotas.sum() > max(0, owed.sum()) + seats / 2 or quotas.sum() % seats:
        quotas[np.where(quotas > 0, quotas - owed, -np.inf).argmax()] -= 1
    while quotas.max() * seats > quotas.sum() or quotas.sum() % seats:
        quotas[quotas.argmax()] -= 1
    return quotas
