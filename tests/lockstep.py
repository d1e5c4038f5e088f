"""Playing the same random matches on both engines. The benchmark uses it too."""

import itertools
from collections import namedtuple

import numpy as np

from nanaref_sdk import DISCARD, PASS, Game, IllegalMove, Mode, Rules
from nanaref_sdk.actions import ACTIONS, decode_action
from nanaref_sdk.arrays import DISCARD_ACTION, KEEP_ACTION, PASS_ACTION, Games, tidiest
from nanaref_sdk.dealing import Deal

Hand = namedtuple("Hand", "hand")
VARIANTS = [
    Rules(seats, mode, highest_wins)
    for seats in range(3, 7)
    for mode, highest_wins in ((Mode.ADVANCED, False), (Mode.ADVANCED, True), (Mode.BASIC, False))
]


def choices_of(game):
    if game.offered:
        return [DISCARD, *range(len(game.hands[game.turn]) + 1)]
    return [*game.legal_plays(), *[PASS] * bool(game.table)]


def some_actions(views, hoarding, rng):
    """Tidy, random or hoarding, which makes long runs, huge hands and empty piles. Some are bad."""
    mask, (dice, slips) = views.action_mask(), rng.random((2, len(views)))
    at_random = (mask * rng.integers(1, 256, mask.shape, np.uint8)).argmax(axis=1)
    actions = np.where(dice < 0.5, at_random, tidiest(views))
    greedy = np.where(
        views.can_pass, PASS_ACTION, np.where(actions == DISCARD_ACTION, KEEP_ACTION, actions)
    )
    actions = np.where(hoarding & (rng.random(len(views)) < 0.7), greedy, actions)
    actions = np.where(slips < 0.06, actions + rng.integers(-9, 10, len(views)), actions)
    return np.where(slips < 0.02, rng.integers(-2, ACTIONS + 2, len(views)), actions)


def is_accepted(game, action):
    try:
        game.apply(decode_action(Hand(game.hands[game.turn]), action))
    except (IllegalMove, ValueError):
        return False
    return True


def play_in_lockstep(seed, count, check_views=None):
    """Asserts that the legal plays, refusals, events and results agree. Returns the games."""
    rng = np.random.default_rng(seed)
    deals = [Deal(str(seed).encode(), number) for number in range(count)]
    games = [Game(r, deal.deck) for deal, r in zip(deals, itertools.cycle(VARIANTS), strict=False)]
    hoarders = rng.random((count, 6)) < 0.15
    arrays = Games(None, count, lambda rows: [deals[r].deck(arrays.round[r]) for r in rows])
    for first, rules in enumerate(VARIANTS):
        arrays.start(rules, range(first, count, len(VARIANTS)))

    while len(rows := np.flatnonzero(~arrays.over)):
        live, views = [games[row] for row in rows.tolist()], arrays.views(rows)
        if check_views:
            check_views(views, live)
        plays = [game.legal_plays() for game in live]
        expected = [count << 9 | value << 6 | at for each in plays for at, count, value in each]
        assert views.pack_plays().tolist() == expected
        assert views.rows["plays"].tolist() == list(map(len, plays))

        actions = some_actions(views, hoarders[rows, views.seat], rng)
        assert arrays.apply(actions, rows).tolist() == list(
            map(is_accepted, live, actions.tolist())
        )
        if rng.random() < 0.8:
            arrays.pass_while_forced(rows)
            for game in live:
                game.pass_while_forced()

    for row, game in enumerate(games):
        seats = game.rules.seats
        assert (arrays.log.history(row), arrays.log.moves(row)) == (game.history, game.moves)
        assert tuple(np.flatnonzero(arrays.winners[row])) == game.winners
        assert tuple(arrays.points[row, :seats]) == game.points
        assert tuple(arrays.penguins[row, :seats]) == game.penguins
    return games
