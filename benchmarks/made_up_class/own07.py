"""Flat Monte Carlo: guess the hidden cards, play each choice out, and take the best."""

import time

import numpy as np

from nanaref_sdk import DISCARD, PASS, Bot, hand_after, hand_with, runs
from nanaref_sdk.arrays import playouts, shrewdest


class MonteCarlo(Bot):
    think = 0.020  # seconds a move; the first batch always runs to its end
    batch = 96  # playouts in a batch, shared among the choices
    width = 4  # the most plays or positions worth searching
    prior = 0.15  # points that a run in the hand costs, to steady a noisy search

    def play(self, view):
        cost = {play: len(runs(hand_after(view.hand, play))) for play in view.legal_plays}
        best = sorted(cost, key=cost.get)[: self.width]
        if cost[best[0]] == 0:
            return best[0]  # going out is never wrong
        options = [(play, cost[play]) for play in best]
        if view.can_pass:
            options.append((PASS, len(runs(view.hand))))
        return self.search(view, options)

    def place(self, view, cards):
        spots = {hand_with(view.hand, cards, p): p for p in range(len(view.hand) + 1)}
        options = sorted(((p, len(runs(hand))) for hand, p in spots.items()), key=lambda o: o[1])
        return self.search(view, [(DISCARD, len(runs(view.hand))), *options[: self.width - 1]])

    def search(self, view, options):
        """Pick among (choice, runs left) pairs, running batches while another one fits."""
        choices, costs = map(list, zip(*options))
        if len(choices) == 1:
            return choices[0]
        deadline = time.perf_counter() + min(self.think, self.time_left() / 2)
        guesses = max(1, self.batch // len(choices))
        batches = []
        while True:
            began = time.perf_counter()
            batch = playouts(view, choices, guesses=guesses, rng=self.rng, policy=shrewdest)
            batches.append(batch)
            now = time.perf_counter()
            if now + (now - began) > deadline:
                break
        points = np.hstack(batches)
        means = points.mean(axis=1)
        best = int(np.argmax(means - self.prior * np.array(costs)))
        self.say(f"{points.size} playouts, expecting {means[best]:.2f} points")
        return choices[best]
