"""Judges every play, pass, keep and discard by the cost of the hand that it leaves."""

from functools import lru_cache

from nanaref_sdk import DISCARD, PASS, Bot, Cards, hand_after, hand_with, runs, unseen


@lru_cache(maxsize=100_000)
def fewest_turns(values):
    """The fewest plays that empty a hand, given the value of each of its runs."""
    if not values:
        return 0
    best = 1 + fewest_turns(values[1:])
    for i in range(1, len(values)):
        if values[i] == values[0]:  # clear what lies between, and the two join
            best = min(best, fewest_turns(values[1:i]) + fewest_turns(values[i:]))
    return best


def strength(count, value):
    """A set's rank, from 0 for a single 1 to nearly 1 for five or more 7s."""
    return (7 * (min(count, 5) - 1) + value - 1) / 35


class Planner(Bot):
    # Weights are in turns. They are set by hand, and not tuned.
    per_run = 0.25
    low_single = 0.3
    pair = 0.1
    triple = 0.3
    best_run = 1.0
    lead = 0.7
    danger = 0.5
    passing = 0.1

    def cost(self, hand):
        """Roughly the turns that this hand still needs. Lower is better."""
        if not hand:
            return -100.0
        sets = runs(hand)
        total = fewest_turns(tuple(run.value for run in sets)) + self.per_run * len(sets)
        for run in sets:
            if run.count == 1:
                total += self.low_single * (7 - run.value) / 6
            else:
                total -= self.pair if run.count == 2 else self.triple
        return total - self.best_run * max(strength(run.count, run.value) for run in sets)

    def best_place(self, hand, cards):
        """The cost and the choice of the best thing to do with beaten or drawn cards."""
        options = [(self.cost(hand), DISCARD)]
        if hand:
            for position in range(len(hand) + 1):
                options.append((self.cost(hand_with(hand, cards, position)), position))
        return min(options, key=lambda option: option[0])

    def unbeaten(self, play, rivals, hidden):
        """A rough chance that no rival can beat this play."""
        total = max(1, sum(hidden.values()))
        chance = 1.0
        for value, left in hidden.items():
            need = play.count + (value <= play.value)
            if left >= need:
                # Rivals gather equal cards, so a run goes on more often than by luck.
                starts_here = left / total * 0.35 ** (need - 1)
                chance *= (1 - starts_here) ** sum(max(0, size - need + 1) for size in rivals)
        return chance

    def play(self, view):
        counts = unseen(view)
        hidden = {value: counts[value] for value in range(1, 8)}
        rivals = [n for seat, n in enumerate(view.hand_sizes) if n and seat != view.seat]
        lead_worth = self.lead + (self.danger if min(rivals) <= 2 else 0)

        def play_cost(play):
            hand = hand_after(view.hand, play)
            cost = self.best_place(hand, view.table)[0] if view.table else self.cost(hand)
            # With one run left, winning the trick means going out.
            worth = lead_worth + (len(runs(hand)) == 1)
            return cost - worth * self.unbeaten(play, rivals, hidden)

        best = min(view.legal_plays, key=play_cost)
        if view.can_pass and self.pass_cost(view, hidden) < play_cost(best):
            return PASS
        return best

    def pass_cost(self, view, hidden):
        """The cost after a pass, averaged over the cards that might be drawn."""
        if not view.pile_size:
            return self.passing + self.cost(view.hand)
        total = sum(n * self.best_place(view.hand, Cards(1, v))[0] for v, n in hidden.items())
        return self.passing + total / sum(hidden.values())

    def place(self, view, cards):
        return self.best_place(view.hand, cards)[1]
