"""Keeping cards can help: beside their equals they make a set that beats more."""

from nanaref_sdk import DISCARD, Bot, Cards, Discard, Play, View


class Collector(Bot):
    def play(self, view: View) -> Play:
        return view.legal_plays[0]

    def place(self, view: View, cards: Cards) -> int | Discard:
        return view.hand.index(cards.value) if cards.value in view.hand else DISCARD
