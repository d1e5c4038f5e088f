"""Search: guess the hidden cards, play the round out after each choice, and pick the best."""

import contextlib

import numpy as np
from numpy.typing import ArrayLike

from nanaref_sdk import DISCARD, PASS, Bot, Cards, Discard, Pass, Play, View, hand_after, rl, runs
from nanaref_sdk.arrays import Views, playouts, shrewdest

SECONDS_TO_SPARE = 0.01
GUESSES_A_SECOND = 400  # on a slow machine


class MonteCarlo(Bot):
    guesses = 100
    candidates = 4
    trust = 12.0  # in points over all guesses: the fewer there are, the more it counts

    def play(self, view: View) -> Play | Pass:
        tidiest = sorted(view.legal_plays, key=lambda p: len(runs(hand_after(view.hand, p))))
        choices: list[Play | Pass] = list(tidiest[: self.candidates])
        if view.can_pass:
            choices.append(PASS)
        if len(choices) == 1:
            return choices[0]
        rule_of_thumb = rl.decode_action(view, shrewdest(Views.of([view]))[0])
        assert isinstance(rule_of_thumb, Play | Pass)
        if rule_of_thumb not in choices:
            choices.append(rule_of_thumb)

        points = np.zeros(len(choices))
        points[choices.index(rule_of_thumb)] = self.trust
        guesses_left = self.guesses
        with contextlib.suppress(TimeoutError):
            while guesses_left > 0:
                guesses = min(guesses_left, 1 + int(self.time_left() * GUESSES_A_SECOND))
                points += playouts(view, choices, guesses, self.rng, self.policy).sum(axis=1)
                guesses_left -= guesses
        return choices[int(points.argmax())]

    def policy(self, views: Views) -> ArrayLike:
        """It makes every move of the playouts, so it can also call them off."""
        if self.time_left() < SECONDS_TO_SPARE:
            raise TimeoutError
        return shrewdest(views)

    def place(self, view: View, cards: Cards) -> int | Discard:
        equals = [run for run in runs(view.hand) if run.value == cards.value]
        return max(equals, key=lambda run: run.count).start if equals else DISCARD
