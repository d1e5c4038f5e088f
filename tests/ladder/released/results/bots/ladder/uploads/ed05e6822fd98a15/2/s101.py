"""The aim is an empty hand: collect equal cards, and shed as many as possible each turn."""

from nanaref_sdk import DISCARD, Bot, Cards, Discard, Play, View


class Greedy(Bot):
    def play(self, view: View) -> Play:
        return max(view.legal_plays, key=lambda play: play.count)

    def place(self, view: View, cards: Cards) -> int | Discard:
        return view.hand.index(cards.value) if cards.value in view.hand else DISCARD
