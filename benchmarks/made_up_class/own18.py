"""Nana Toridori bot: give every hand a cost, and pick the move with the cheapest hand."""

from functools import lru_cache

from nanaref_sdk import DISCARD, PASS, Bot, hand_after, hand_with, runs


@lru_cache(maxsize=50000)
def turns_needed(hand):
    """Fewest plays that empty the hand, if nobody got in the way."""
    if not hand:
        return 0
    groups = runs(hand)
    if len(groups) == len(set(hand)):  # nothing left to join
        return len(groups)
    if len(groups) > 9:  # too slow to search, so just guess
        return len(groups) - 1
    return 1 + min(turns_needed(hand_after(hand, run)) for run in groups)


def cost(hand):
    """Lower is better. Low single cards are bad because they beat almost nothing."""
    if not hand:
        return -100
    groups = runs(hand)
    total = turns_needed(hand) + 0.3 * len(groups)
    for run in groups:
        if run.count == 1:
            total += 0.06 * (7 - run.value)
    # one big set is handy for winning the lead back
    best = max(run.count + run.value / 8 for run in groups)
    return total - 0.3 * min(best, 5)


def best_spot(hand, cards):
    """Try discarding and every position. Returns (cost, choice)."""
    best_cost, choice = cost(hand), DISCARD
    for position in range(len(hand) + 1):
        new_cost = cost(hand_with(hand, cards, position))
        if new_cost < best_cost:
            best_cost, choice = new_cost, position
    return best_cost, choice


class CheapHand(Bot):
    pass_bonus = 0.15  # the card we draw might fit somewhere

    def score(self, view, play):
        left = hand_after(view.hand, play)
        if left and view.table is not None:
            return best_spot(left, view.table)[0]
        return cost(left)

    def play(self, view):
        # legal_plays is weakest first, so ties go to the weaker play
        best = min(view.legal_plays, key=lambda play: self.score(view, play))
        rivals = [n for seat, n in enumerate(view.hand_sizes) if seat != view.seat and n > 0]
        hurry = min(rivals) <= 2
        if view.can_pass and not hurry:
            if cost(view.hand) - self.pass_bonus < self.score(view, best):
                return PASS
        return best

    def place(self, view, cards):
        return best_spot(view.hand, cards)[1]
