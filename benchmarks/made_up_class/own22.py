"""Judges every play, pass, keep and discard by the cost of the hand that it leaves."""

from functools import lru_cache

from nanaref_sdk import DISCARD, PASS, Bot, Cards, hand_after, hand_with, runs, unseen


@lru_cache(maxsize=200_000)
def fewest_turns(values):
    """Plays needed to empty these runs: the first goes alone, or waits to join an equal."""
    if not values:
        return 0
    best = 1 + fewest_turns(values[1:])
    for i in range(1, len(values)):
        if values[i] == values[0]:
            best = min(best, fewest_turns(values[1:i]) + fewest_turns(values[i:]))
    return best


def strength(run):
    """A rough chance that nobody beats this set."""
    rank = 7 * (run.count - 1) + run.value
    return rank**3 / (rank**3 + 16**3)


class HandCost(Bot):
    # In turns. Set by judgement, not tuned.
    per_run = 0.25  # a join that is still to be made is not certain
    low_single = 0.35  # hard to shed without the lead
    sets = 0.5  # pairs and triples give more chances to play
    best_run = 0.9  # wins the lead back
    lead = 0.8  # the worth of a play that nobody beats
    danger = 0.6  # the price of passing when a rival is nearly out

    def cost(self, hand):
        if not hand:
            return -100.0
        parts = runs(hand)
        powers = [strength(run) for run in parts]
        turns = fewest_turns(tuple(run.value for run in parts))
        low = sum((7 - run.value) / 6 for run in parts if run.count == 1)
        return (
            turns
            + self.per_run * (len(parts) - turns)
            + self.low_single * low
            - self.sets * sum(powers)
            - self.best_run * max(powers)
        )

    def settle(self, hand, cards):
        """The best (cost, position or DISCARD) for cards on offer."""
        options = [(self.cost(hand), DISCARD)]
        if hand and cards:
            options += [(self.cost(hand_with(hand, cards, at)), at) for at in range(len(hand) + 1)]
        return min(options, key=lambda option: option[0])

    def after_play(self, view, play):
        left = hand_after(view.hand, play)
        lead = self.lead * (2 if len(runs(left)) == 1 else 1)  # the lead would put us out
        return self.settle(left, view.table)[0] - lead * strength(play)

    def after_pass(self, view):
        cost, hidden = self.cost(view.hand), unseen(view)
        if view.pile_size:
            cost = sum(
                hidden[value] * self.settle(view.hand, Cards(1, value))[0] for value in range(1, 8)
            ) / sum(hidden[value] for value in range(1, 8))
        nearest = min(n for seat, n in enumerate(view.hand_sizes) if n and seat != view.seat)
        return cost + self.danger / nearest

    def play(self, view):
        best = min(view.legal_plays, key=lambda play: self.after_play(view, play))
        if view.can_pass and self.after_pass(view) < self.after_play(view, best):
            return PASS
        return best

    def place(self, view, cards):
        return self.settle(view.hand, cards)[1]
