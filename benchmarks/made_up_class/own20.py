# My bot for Nana Toridori.
# It plays small cards first and tries not to break up its groups.
from nanaref_sdk import DISCARD, PASS, Bot


def count_groups(hand):
    # how many groups of the same number there are
    groups = 0
    i = 0
    while i < len(hand):
        if i == 0 or hand[i] != hand[i - 1]:
            groups = groups + 1
        i = i + 1
    return groups


def take_out(hand, start, count):
    # the cards I have left if I play these ones
    new_hand = []
    i = 0
    while i < len(hand):
        if i < start or i >= start + count:
            new_hand.append(hand[i])
        i = i + 1
    return new_hand


def find_card(hand, number):
    # where the number is in my hand, or -1 if it is not there
    i = 0
    while i < len(hand):
        if hand[i] == number:
            return i
        i = i + 1
    return -1


class MyBot(Bot):
    def play(self, view):
        best = None
        best_groups = 1000
        i = 0
        while i < len(view.legal_plays):
            move = view.legal_plays[i]
            left = take_out(view.hand, move.start, move.count)
            groups = count_groups(left)
            if groups < best_groups:
                best = move
                best_groups = groups
            i = i + 1
        # pass if I would have to break up a group
        if view.can_pass and best_groups >= count_groups(view.hand):
            return PASS
        return best

    def place(self, view, cards):
        # only keep cards if I already have that number
        spot = find_card(view.hand, cards.value)
        if spot == -1:
            return DISCARD
        return spot
