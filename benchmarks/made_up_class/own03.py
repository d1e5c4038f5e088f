"""Judges every play, pass, keep and discard by the cost of the hand that it leaves."""

from functools import lru_cache
from math import exp

from nanaref_sdk import DISCARD, PASS, Bot, Cards, hand_after, hand_with, runs, unseen


@lru_cache(maxsize=100_000)
def fewest_turns(groups):
    """The fewest plays that empty a hand, given as the values of its runs."""
    if not groups:
        return 0
    best = 1 + fewest_turns(groups[1:])
    for i in range(1, len(groups)):
        if groups[i] == groups[0]:  # clear what lies between, and these two join
            best = min(best, fewest_turns(groups[1:i]) + fewest_turns(groups[i:]))
    return best


def strength(cards):
    """From 0 for a single 1 to nearly 1 for a set that nobody beats."""
    rank = cards.count - 1 + (cards.value - 1) / 7
    return 1 - exp(-rank * rank / 4)


class Planner(Bot):
    # Weights, in turns. They are set by hand, and are not tuned.
    per_run = 0.3  # a join that is still to be made is worth less than one that is made
    low_single = 0.35  # low singles can hardly be played except on a lead
    sets = 0.55  # pairs and triples fit on more tables
    best_run = 0.6  # one strong run can win the lead back
    lead = 0.8  # the worth of a play that nobody beats
    urgency = 0.5  # the cost of passing when a rival is nearly out
    feeding = 0.6  # the cost of a play on which that rival might go out

    def cost(self, hand):
        """Roughly the turns needed to go out. Lower is better."""
        if not hand:
            return -100.0
        whole = runs(hand)
        powers = [strength(run) for run in whole]
        total = fewest_turns(tuple(run.value for run in whole)) + self.per_run * len(whole)
        total += self.low_single * sum((7 - run.value) / 6 for run in whole if run.count == 1)
        return total - self.sets * sum(powers) - self.best_run * max(powers)

    def best_place(self, hand, cards):
        """The cost and the choice of the best keep or discard. A tie discards."""
        options = [(self.cost(hand), DISCARD)]
        for position in range(len(hand) + 1):
            options.append((self.cost(hand_with(hand, cards, position)), position))
        return min(options, key=lambda option: option[0])

    def unbeaten(self, play, rivals):
        """A rough chance that none of the rivals, given by hand size, beats the play."""
        chance = 1.0
        for size in rivals:
            if size > play.count or (size == play.count and play.value < 7):
                chance *= strength(play) ** min(1.0, size / (2 * play.count + 1))
        return chance

    def play_cost(self, view, play, rivals):
        hand = hand_after(view.hand, play)
        if not hand:
            return self.cost(hand)
        cost = self.best_place(hand, view.table)[0] if view.table else self.cost(hand)
        safe = self.unbeaten(play, rivals)
        if play.count <= min(rivals) <= 2:
            cost += self.feeding * (1 - safe)
        # With one run left, winning the trick means going out.
        return cost - self.lead * safe * (2 if len(runs(hand)) == 1 else 1)

    def pass_cost(self, view, rivals):
        """The cost after a draw, averaged over the cards that it could be."""
        cost = self.cost(view.hand)
        if view.pile_size:
            left = unseen(view)
            costs = {v: self.best_place(view.hand, Cards(1, v))[0] for v in range(1, 8)}
            cost = sum(left[value] * costs[value] for value in costs) / sum(left.values())
        return cost + (self.urgency if min(rivals) <= 2 else 0)

    def play(self, view):
        rivals = [size for seat, size in enumerate(view.hand_sizes) if size and seat != view.seat]
        options = [(self.play_cost(view, play, rivals), play) for play in view.legal_plays]
        if view.can_pass:
            options.append((self.pass_cost(view, rivals), PASS))
        return min(options, key=lambda option: option[0])[1]

    def place(self, view, cards):
        return self.best_place(view.hand, cards)[1]
