"""The starter, plus one idea: play whatever leaves the fewest runs in hand."""

from nanaref_sdk import DISCARD, Bot, Cards, Discard, Pass, Play, View, hand_after, runs


class MyBot(Bot):
    def play(self, view: View) -> Play | Pass:
        def runs_left(play):
            return len(runs(hand_after(view.hand, play)))

        # legal_plays is weakest first, so ties go to the weakest play
        return min(view.legal_plays, key=runs_left)

    def place(self, view: View, cards: Cards) -> int | Discard:
        # keep cards only if they match something we have
        if cards.value in view.hand:
            return view.hand.index(cards.value)
        return DISCARD
