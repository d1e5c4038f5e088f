"""A Nana Toridori bot that tries to keep as few runs in its hand as it can."""

from nanaref_sdk import DISCARD, PASS, Bot, hand_after, hand_with, runs


def hand_cost(hand):
    # Every run takes a turn to play. Low single cards are the hardest to get rid of.
    cost = 0
    for run in runs(hand):
        cost += 1
        if run.count == 1:
            cost += (8 - run.value) * 0.07
    return cost


def best_spot(hand, cards):
    # Try the cards at every position, and see if any is better than discarding them.
    spot = DISCARD
    lowest = hand_cost(hand)
    for i in range(len(hand) + 1):
        cost = hand_cost(hand_with(hand, cards, i))
        if cost < lowest or (cost == lowest and spot is DISCARD):
            spot = i
            lowest = cost
    return spot, lowest


class MyBot(Bot):
    def play(self, view):
        best = None
        best_cost = 1000
        for play in view.legal_plays:
            hand = hand_after(view.hand, play)
            if len(hand) == 0:
                return play  # we are out!
            if view.table is None:
                cost = hand_cost(hand)
            else:
                cost = best_spot(hand, view.table)[1]
            if cost < best_cost:
                best = play
                best_cost = cost

        # Don't break up a run for nothing, unless somebody is nearly out.
        danger = any(0 < n <= 2 for seat, n in enumerate(view.hand_sizes) if seat != view.seat)
        if view.can_pass and not danger and best_cost >= hand_cost(view.hand):
            return PASS
        return best

    def place(self, view, cards):
        return best_spot(view.hand, cards)[0]
