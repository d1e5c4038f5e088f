"""The lineups of a wave, in which some bots are seated more often than others."""

import numpy as np

from nanaref.schedule.pairing import Floats, Ints, choose_lineups
from nanaref.schedule.seating import seat_lineups


def weighted_lineups(weights: Floats, matches: int, seats: int, seed: int) -> Ints:
    """Seat each bot in proportion to its weight. At least `seats` of them must have one."""
    rng = np.random.RandomState(seed % 2**32)
    quotas = np.zeros(len(weights), dtype=np.int64)
    for _ in range(matches * seats):
        # Sainte-Laguë's method, but no bot can sit in more than every match.
        quotients = np.where(quotas < matches, weights / (quotas + 0.5), 0)
        quotas[quotients.argmax()] += 1
    excess = -np.outer(quotas, quotas) * (seats - 1) / quotas.sum()
    np.fill_diagonal(excess, 0)
    lineups = choose_lineups(quotas, seats, excess, rng)
    for lineup in lineups:  # who sits after whom matters too
        rng.shuffle(lineup)
    seat_lineups(lineups, len(weights))
    return lineups
