"""Real matches between players of known strength, for the simulations.

A player builds runs, but makes a random play with some probability: its blunder rate.
"""

import random

from nanaref_sdk import DISCARD, Game, hand_after, runs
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
