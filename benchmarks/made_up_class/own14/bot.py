"""A Nana Toridori bot that looks one move ahead for the easiest hand to empty."""

from evaluation import Weights, hand_cost
from options import best_placement, best_play

from nanaref_sdk import DISCARD, PASS, Bot, Cards, View


class HandPlanner(Bot):
    """Plays when that improves its hand enough, and otherwise draws a card."""

    weights: Weights = Weights()
    draw_value: float = 0.3

    def play(self, view: View) -> object:
        """Return the best legal play, or PASS if waiting looks better."""
        best = best_play(view, self.weights)
        pass_cost = hand_cost(view.hand, self.weights)
        if view.pile_size > 0:
            pass_cost -= self.draw_value
        if view.can_pass and pass_cost < best.cost:
            return PASS
        return best.play

    def place(self, view: View, cards: Cards) -> object:
        """Return the best position for the cards, or DISCARD if they do not help."""
        position = best_placement(view.hand, cards, self.weights).position
        return DISCARD if position is None else position
