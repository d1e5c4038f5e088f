"""A Nana Toridori bot. The aim is to empty your hand first.

nanaref check BOT        Does it work?
nanaref match BOT        Watch it play.
nanaref compare NEW OLD  Did a change help?
"""

from nanaref_sdk import DISCARD, PASS, Bot, Cards, Discard, Pass, Play, View  # noqa: F401


class MyBot(Bot):
    # Each match has its own instance, so keep what you like on self. For chance, use self.rng.

    def play(self, view: View) -> Play | Pass:
        # view.hand is a tuple of values, such as (3, 5, 5, 1). You may never reorder it.
        # view.table is the Cards(count, value) to beat, or None when you lead.
        # view.legal_plays has each Play(start, count, value) open to you, weakest first.
        # Return one of them or, if view.can_pass, PASS to draw a card.
        return view.legal_plays[0]

    def place(self, view: View, cards: Cards) -> int | Discard:
        # You beat these cards, or drew this one. Return where in view.hand to put them, or DISCARD.
        if cards.value in view.hand:
            return view.hand.index(cards.value)
        return DISCARD
