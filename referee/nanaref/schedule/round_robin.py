"""Which bots meet, in which seats and in what order. Bots are numbers from 0 here."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from nanaref.schedule.heats import MAX_HEAT_SIZE, choose_in_heats, grid_side, no_heats
from nanaref.schedule.pairing import Floats, Ints, choose_lineups, repair
from nanaref.schedule.seating import seat_lineups


@dataclass(frozen=True)
class Schedule:
    lineups: Ints
    heats: Ints


def make_schedule(
    needs: Sequence[int],
    seats: int,
    seed: int,
    meetings: Ints | None = None,
    bots_at_once: int = MAX_HEAT_SIZE,
) -> Schedule:
    """Give each bot at least `needs[bot]` matches, with its opponents spread evenly.

    `meetings` counts how often each pair has been scheduled before. A field of over `bots_at_once`
    is split into heats.
    """
    rng = np.random.RandomState(seed % 2**32)  # this generator is the same in every numpy
    bots = len(needs)
    per_cycle = math.comb(bots - 1, seats - 1) * seats
    cycles = min(needs) // per_cycle
    whole = np.array(list(_cycles(bots, seats, cycles, rng)), dtype=np.int64).reshape(-1, seats)
    rest, heats = _balanced(
        np.array(needs) - cycles * per_cycle, seats, bots_at_once, meetings, rng
    )
    if np.ptp(needs) > 1:  # bots that are behind catch up first, in case the run stops early
        lineups = np.vstack([rest, whole])
        heats = np.append(heats, no_heats(whole))
    else:
        lineups = np.vstack([whole, rest])
        heats = np.append(no_heats(whole), heats)
    return Schedule(lineups, heats)


def _cycles(bots: int, seats: int, cycles: int, rng: np.random.RandomState) -> Iterator[list[int]]:
    """Every lineup in every rotation, `cycles` times. Who sits after whom changes each time."""
    if not cycles:
        return
    orbits = _orbits(bots, seats)
    circles = [(0, *rest) for rest in permutations(range(1, seats))]
    circles = [circles[at] for at in rng.permutation(len(circles))]
    labels = rng.permutation(bots).tolist()
    for cycle in range(cycles):
        for rotation in range(seats):
            for at in rng.permutation(len(orbits)):
                base, length = orbits[at]
                circle = circles[(cycle + at) % len(circles)]
                seated = [base[circle[(seat + rotation) % seats]] for seat in range(seats)]
                for shift in range(length):
                    yield [labels[(bot + shift) % bots] for bot in seated]


def _orbits(bots: int, seats: int) -> list[tuple[tuple[int, ...], int]]:
    """Every lineup, as bases and how often to add 1 to each bot of the base.

    Each such orbit seats all bots equally often, which keeps a run that stops early even.
    """
    seen: set[frozenset[int]] = set()
    orbits = []
    for rest in combinations(range(1, bots), seats - 1):
        base = (0, *rest)
        if frozenset(base) not in seen:
            orbit = {frozenset((bot + shift) % bots for bot in base) for shift in range(bots)}
            seen |= orbit
            orbits.append((base, len(orbit)))
    return orbits


def _balanced(
    needs: Ints, seats: int, bots_at_once: int, meetings: Ints | None, rng: np.random.RandomState
) -> tuple[Ints, Ints]:
    """Lineups in which pairs meet evenly, and the heat of each."""
    bots = len(needs)
    if not needs.any():
        return np.empty((0, seats), dtype=np.int64), np.empty(0, dtype=np.int64)
    side = grid_side(bots, seats, bots_at_once)
    is_level = np.ptp(needs) <= 1
    if not is_level and side and needs.min():
        # Heats need a level field, so what every bot needs is planned first.
        shared, heats = _balanced(np.full(bots, needs.min()), seats, bots_at_once, meetings, rng)
        left = np.maximum(0, needs - np.bincount(shared.ravel(), minlength=bots))
        rest, _ = _balanced(left, seats, bots_at_once, None, rng)
        return np.vstack([shared, rest]), np.append(heats, no_heats(rest))
    if is_level:
        matches = max(needs.max(), math.ceil(needs.sum() / seats))
        wanted = np.full((bots, bots), matches * seats * (seats - 1) / (bots * (bots - 1)))
        np.fill_diagonal(wanted, 0)
    else:
        wanted = _wanted_meetings(needs, seats)
        matches = max(needs.max(), math.ceil(wanted.sum() / (seats * (seats - 1)) - 1e-6))

    # The seats that are left over go to the bots that are furthest below their fair share.
    quotas = needs.copy()
    tie_breaks = rng.random_sample(bots) / 100
    fair = tie_breaks + (needs.mean() if is_level else wanted.sum(axis=1) / (seats - 1))
    for _ in range(matches * seats - needs.sum()):
        quotas[np.where(quotas < matches, fair - quotas, -np.inf).argmax()] += 1

    excess = -wanted
    if is_level and meetings is not None:
        pairs = ~np.eye(bots, dtype=bool)
        excess += np.clip(meetings - meetings[pairs].mean(), -1, 1) * pairs
    if is_level and side and needs.min():
        lineups, heats = choose_in_heats(quotas, seats, side, excess, rng)
    else:
        lineups = choose_lineups(quotas, seats, excess, rng)
        heats = no_heats(lineups)
    # Where memory sets the size of a heat, one more bot in it would not fit.
    repair(lineups, heats, excess, rng, keeps_heats=bots_at_once < min(bots, MAX_HEAT_SIZE))
    seat_lineups(lineups, bots)
    return lineups, heats


def _wanted_meetings(needs: Ints, seats: int) -> Floats:
    """How often each pair would meet if a bot that needs matches drew its opponents at random.

    Each level of need is met by lineups drawn evenly from those that hold a bot with that need.
    """
    bots = len(needs)
    wanted = np.zeros((bots, bots))
    covered = 0
    for level in np.unique(needs[needs > 0]):
        needy = needs >= level
        others = bots - int(needy.sum())
        without = math.comb(max(0, others - 2), seats - 2) / math.comb(bots - 2, seats - 2)
        shares = np.where(needy[:, None] | needy, 1, 1 - without)
        wanted += shares * (level - covered) * (seats - 1) / (bots - 1)
        covered = level
    np.fill_diagonal(wanted, 0)
    return wanted
