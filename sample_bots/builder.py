"""Count runs, not cards: each run costs one turn, so build them up and never break one."""

from nanaref_sdk import DISCARD, Bot, Cards, Discard, Play, View, runs


class Builder(Bot):
    def play(self, view: View) -> Play:
        whole = runs(view.hand)
        return next(play for play in view.legal_plays if play in whole)

    def place(self, view: View, cards: Cards) -> int | Discard:
        equals = [run for run in runs(view.hand) if run.value == cards.value]
        return max(equals, key=lambda run: run.count).start if equals else DISCARD
