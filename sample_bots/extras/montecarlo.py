"""Search: guess the hidden cards, play the round out after each choice, and pick the best."""

from nanaref_sdk import DISCARD, PASS, Bot, Cards, Discard, Pass, Play, View, hand_after, runs
from nanaref_sdk.arrays import playouts


class MonteCarlo(Bot):
    guesses = 100
    candidates = 4

    def play(self, view: View) -> Play | Pass:
        tidiest = sorted(view.legal_plays, key=lambda p: len(runs(hand_after(view.hand, p))))
        choices: list[Play | Pass] = [*tidiest[: self.candidates], *[PASS] * view.can_pass]
        if len(choices) == 1 or view.move_time < 0.3:  # playouts take tens of milliseconds
            return choices[0]
        points = playouts(view, choices, self.guesses, self.rng).mean(axis=1)
        points[0] += 0.05  # so few guesses are noisy: trust the rule of thumb a little
        return choices[int(points.argmax())]

    def place(self, view: View, cards: Cards) -> int | Discard:
        equals = [run for run in runs(view.hand) if run.value == cards.value]
        return max(equals, key=lambda run: run.count).start if equals else DISCARD
