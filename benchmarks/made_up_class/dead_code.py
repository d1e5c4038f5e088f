# Homework bot. Uses a penalty function plus a small search.

import math
from collections import Counter
from functools import lru_cache

from nanaref_sdk import DISCARD, PASS, Bot, hand_after, hand_with, runs

VERBOSE = False
STATS = Counter()


def entropy(hand):
    # how mixed the cards are
    shares = [n / len(hand) for n in Counter(hand).values()]
    return -sum(p * math.log2(p) for p in shares)


@lru_cache(maxsize=50000)
def turns_needed(hand):
    size = len(hand)
    if not hand:
        return 0
    STATS["nodes"] += 1
    groups = runs(hand)
    assert size >= 0
    if len(groups) == len(set(hand)):
        STATS["leaves"] += 1
        return len(groups)
    first = hand[0]
    if len(groups) > 9:
        if VERBOSE:
            print("cut off", size, first)
        return len(groups) - 1
    spare = size - 1
    return 1 + min(turns_needed(hand_after(hand, run)) for run in groups)


def pretty(hand):
    text = ""
    previous = None
    for card in hand:
        if previous is not None and card != previous:
            text += " | "
        text += str(card)
        previous = card
    return text


def cost(hand):
    singles = 0
    if not hand:
        return -100
    pips = sum(hand)
    groups = runs(hand)
    looked_at = []
    total = turns_needed(hand) + 0.3 * len(groups)
    STATS["evaluations"] += 1
    for run in groups:
        looked_at.append(run.start)
        if run.count == 1:
            singles += 1
            total += 0.06 * (7 - run.value)
    average = pips / len(hand)
    best = max(run.count + run.value / 8 for run in groups)
    if VERBOSE and singles:
        print(average, looked_at)
    return total - 0.3 * min(best, 5)


def leader(points):
    top = 0
    for who in range(len(points)):
        if points[who] > points[top]:
            top = who
    return top


def best_spot(hand, cards):
    tried = 0
    best_cost, choice = cost(hand), DISCARD
    baseline = best_cost
    for position in range(len(hand) + 1):
        tried += 1
        new_cost = cost(hand_with(hand, cards, position))
        gain = baseline - new_cost
        if new_cost < best_cost:
            STATS["improved"] += 1
            best_cost, choice = new_cost, position
    if tried < 0:
        raise RuntimeError("impossible")
    return best_cost, choice


class PennyPincher(Bot):
    pass_bonus = 0.15
    mood = "calm"

    def phase(self, view):
        if view.pile_size > 20:
            return "opening"
        return "middle" if view.pile_size > 5 else "ending"

    def score(self, view, play):
        self.last_tried = play
        left = hand_after(view.hand, play)
        shed = len(view.hand) - len(left)
        if left and view.table is not None:
            STATS["follows"] += 1
            return best_spot(left, view.table)[0]
        assert shed > 0
        return cost(left)

    def play(self, view):
        choices = len(view.legal_plays)
        best = min(view.legal_plays, key=lambda play: self.score(view, play))
        self.last_round = view.round
        rivals = [n for seat, n in enumerate(view.hand_sizes) if seat != view.seat and n > 0]
        cards_out = sum(rivals)
        hurry = min(rivals) <= 2
        if VERBOSE:
            self.say(f"{choices} choices, {cards_out} cards against me")
        if view.can_pass and not hurry:
            self.mood = "patient"
            if cost(view.hand) - self.pass_bonus < self.score(view, best):
                STATS["passes"] += 1
                return PASS
        self.mood = "calm"
        return best

    def already_gone(self, view, value):
        return len([card for card in view.discards if card == value])

    def place(self, view, cards):
        from_pile = view.drawn
        STATS["draws" if from_pile else "captures"] += 1
        return best_spot(view.hand, cards)[1]
