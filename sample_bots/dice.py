"""Random play. Use `self.rng`, and a seeded tournament repeats exactly."""

from nanaref_sdk import DISCARD, Bot, Cards, Discard, Play, View


class Dice(Bot):
    def play(self, view: View) -> Play:
        return self.rng.choice(view.legal_plays)

    def place(self, view: View, cards: Cards) -> int | Discard:
        if self.rng.random() < 0.5:
            return DISCARD
        return self.rng.randint(0, len(view.hand))
