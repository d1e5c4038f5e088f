"""Seating each lineup so that seats, and who sits after whom, are shared evenly."""

from itertools import permutations

import numpy as np

from nanaref.schedule.pairing import Ints

_MAX_SEAT_SPREAD = 2


def seat_lineups(lineups: Ints, bots: int) -> None:
    """Reorder each row of `lineups` in place."""
    seats = lineups.shape[1]
    orders = np.array(list(permutations(range(seats))))
    numbers = np.arange(seats)
    next_numbers = np.roll(numbers, -1)
    # For each order, its cells in a lineup's table by bot and seat, and by bot and next bot.
    seat_cells = orders * seats + numbers
    neighbour_cells = orders * seats + np.roll(orders, -1, axis=1)
    seat_counts = np.zeros((bots, seats), dtype=np.int64)
    neighbour_counts = np.zeros((bots, bots), dtype=np.int64)
    for lineup in lineups:
        seat_costs = seat_counts[lineup].take(seat_cells)
        neighbour_costs = neighbour_counts[lineup[:, None], lineup].take(neighbour_cells)
        least_used = (seat_costs + neighbour_costs).sum(axis=1).argmin()
        lineup[:] = lineup[orders[least_used]]
        seat_counts[lineup, numbers] += 1
        neighbour_counts[lineup, lineup[next_numbers]] += 1
    while (spread := np.ptp(seat_counts, axis=1)).max() > _MAX_SEAT_SPREAD:
        _rebalance_seats(lineups, seat_counts, int(spread.argmax()))


def _rebalance_seats(lineups: Ints, seat_counts: Ints, bot: int) -> None:
    """Trade the bot's commonest seat for its rarest, along a chain until a partner benefits."""
    common, rare = seat_counts[bot].argmax(), seat_counts[bot].argmin()
    untouched = np.ones(len(lineups), dtype=bool)
    while True:
        matches = np.flatnonzero((lineups[:, common] == bot) & untouched)
        partners = lineups[matches, rare]
        best = (seat_counts[partners, common] - seat_counts[partners, rare]).argmin()
        match, partner = matches[best], partners[best]
        partner_benefits = seat_counts[partner, common] < seat_counts[partner, rare]
        lineups[match, [common, rare]] = partner, bot
        untouched[match] = False
        seat_counts[bot, [common, rare]] += (-1, 1)
        seat_counts[partner, [common, rare]] += (1, -1)
        if partner_benefits:
            return
        bot = partner
