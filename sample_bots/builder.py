"""Count runs, not cards: a play from between equal cards joins them, and saves a turn."""

from nanaref_sdk import DISCARD, Bot, Cards, Discard, Play, View, hand_after, runs


class Builder(Bot):
    def play(self, view: View) -> Play:
        return min(view.legal_plays, key=lambda play: len(runs(hand_after(view.hand, play))))

    def place(self, view: View, cards: Cards) -> int | Discard:
        equals = [run for run in runs(view.hand) if run.value == cards.value]
        return max(equals, key=lambda run: run.count).start if equals else DISCARD
