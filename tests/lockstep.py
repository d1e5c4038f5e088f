"""Playing the same random matches on both engines. The benchmark uses it too."""

import itertools
import random

import numpy as np

from nanaref_sdk import DISCARD, PASS, Game, IllegalMove, Mode, Rules
from nanaref_sdk.actions import ACTIONS, decode_action, encode_action
from nanaref_sdk.arrays import Games
from nanaref_sdk.dealing import Deal
from nanaref_sdk.packed import row_of

VARIANTS = [
    Rules(seats, mode, highest_wins)
    for seats in range(3, 7)
    for mode, highest_wins in ((Mode.ADVANCED, False), (Mode.ADVANCED, True), (Mode.BASIC, False))
]


def choices_of(game):
    if game.offered:
        return [DISCARD, *range(len(game.hands[game.turn]) + 1)]
    return [*game.legal_plays(), *[PASS] * bool(game.table)]


def choose(game, choices, rng, greed):
    """A greedy seat passes and keeps, which makes long runs, huge hands and empty piles."""
    hand = game.hands[game.turn]
    if rng.random() < greed[game.turn]:
        if game.offered:
            return hand.index(game.offered.value) if game.offered.value in hand else 0
        return choices[-rng.randint(1, min(2, len(choices)))]
    return rng.choice(choices)


def is_accepted(game, action):
    try:
        game.apply(decode_action(game.view(), action))
    except (IllegalMove, ValueError):
        return False
    return True


def play_in_lockstep(seed, count, on_views=None):
    """Asserts that every view, legal move, event and result agrees. Returns the finished games."""
    rng = random.Random(seed)
    deals = [Deal(str(seed).encode(), number) for number in range(count)]
    games = [Game(r, deal.deck) for deal, r in zip(deals, itertools.cycle(VARIANTS), strict=False)]
    greeds = [[rng.choice((0, 0, 0.5, 0.95)) for _ in range(6)] for _ in games]
    arrays = Games(None, count, lambda rows: [deals[r].deck(arrays.round[r]) for r in rows])
    for first, rules in enumerate(VARIANTS):
        arrays.start(rules, range(first, count, len(VARIANTS)))

    while len(rows := np.flatnonzero(~arrays.over)):
        live, views = [games[row] for row in rows], arrays.views(rows)
        assert views.rows.tobytes() == b"".join(row_of(game.view()) for game in live)
        if on_views:
            on_views(views, live)
        mask, actions, accepted = np.zeros((len(rows), ACTIONS), bool), [], []
        for at, (row, game) in enumerate(zip(rows, live, strict=True)):
            choices = choices_of(game)
            mask[at, list(map(encode_action, choices))] = True
            action = encode_action(choose(game, choices, rng, greeds[row]))
            if rng.random() < 0.1:
                action = rng.choice((rng.randint(-2, ACTIONS + 2), action + rng.randint(-9, 9)))
            actions.append(action)
            accepted.append(is_accepted(game, action))
        assert (views.action_mask() == mask).all()
        assert arrays.apply(actions, rows).tolist() == accepted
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
