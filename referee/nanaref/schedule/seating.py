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
    sat = np.zeros((bots, seats), dtype=np.int64)
    followed = np.zeros((bots, bots), dtype=np.int64)
    for lineup in lineups:
        sat_before = sat[lineup].take(seat_cells)
        followed_before = followed[lineup[:, None], lineup].take(neighbour_cells)
        freshest = (sat_before + followed_before).sum(axis=1).argmin()
        lineup[:] = lineup[orders[freshest]]
        sat[lineup, numbers] += 1
        followed[lineup, lineup[next_numbers]] += 1
    while (spread := np.ptp(sat, axis=1)).max() > _MAX_SEAT_SPREAD:
        _pass_surplus_on(lineups, sat, int(spread.argmax()))


def _pass_surplus_on(lineups: Ints, sat: Ints, bot: int) -> None:
    """Trade the bot's commonest seat for its rarest, down a chain to a bot that wants the trade."""
    common, rare = sat[bot].argmax(), sat[bot].argmin()
    untouched = np.ones(len(lineups), dtype=bool)
    while True:
        matches = np.flatnonzero((lineups[:, common] == bot) & untouched)
        partners = lineups[matches, rare]
        best = (sat[partners, common] - sat[partners, rare]).argmin()
        match, partner = matches[best], partners[best]
        wanted_it = sat[partner, common] < sat[partner, rare]
        lineups[match, [common, rare]] = partner, bot
        untouched[match] = False
        sat[bot, [common, rare]] += (-1, 1)
        sat[partner, [common, rare]] += (1, -1)
        if wanted_it:
            return
        bot = partner
