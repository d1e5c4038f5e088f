"""Real matches between players of known strength, for the simulations.

A player builds runs, but makes a random play with some probability: its blunder rate.
"""

import random

import numpy as np

from nanaref_sdk import DISCARD, Game, Rules, hand_after, runs
from nanaref_sdk.arrays import Games, Views, tidiest
from nanaref_sdk.dealing import Deal


def play(rules, blunder_rates, deal, luck=None):
    """The finished game. Seats with the same `luck` in two matches draw the same numbers."""
    game = Game(rules, Deal(b"simulation", deal).deck)
    rngs = [random.Random(f"{deal} {seat} {luck and luck[seat]}") for seat in range(rules.seats)]
    while not game.over:
        plays = game.pass_while_forced()
        hand, rng = game.hands[game.turn], rngs[game.turn]
        if cards := game.offered:
            game.apply(hand.index(cards.value) if cards.value in hand else DISCARD)
            continue
        chance, pick = rng.random(), rng.random()
        if chance < blunder_rates[game.turn]:
            game.apply(plays[int(pick * len(plays))])
        else:
            game.apply(min(plays, key=lambda play: len(runs(hand_after(hand, play)))))
    return game


def finishing_ranks(blunder_rates, rng):
    """Play a match for each row of `blunder_rates`, which has a column for each seat."""
    games = Games(Rules(blunder_rates.shape[1]), len(blunder_rates), int(rng.integers(2**32)))
    while len(rows := np.flatnonzero(~games.over)):
        views = games.views(rows)
        actions = tidiest(views)
        blunders = rng.random(len(rows)) < blunder_rates[rows, views.seat]
        if len(at := np.flatnonzero(blunders & (views.offered_count == 0))):
            legal = Views(views.rows[at]).legal_plays().reshape(len(at), -1)
            actions[at] = (legal * rng.integers(1, 256, legal.shape, np.uint8)).argmax(axis=1)
        games.apply(actions, rows)
        games.pass_while_forced(rows)
    merit = np.where(games.winners, 255, games.points)[:, : blunder_rates.shape[1]]
    return (merit[:, None, :] > merit[:, :, None]).sum(axis=2)
