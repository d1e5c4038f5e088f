"""My Nana Toridori bot. It tries to keep the same numbers together."""

from nanaref_sdk import DISCARD, PASS, Bot, hand_after


def count_groups(hand):
    # for example 3 3 5 1 has three groups
    groups = 0
    for i in range(len(hand)):
        if i == 0 or hand[i] != hand[i - 1]:
            groups = groups + 1
    return groups


class MyBot(Bot):
    def play(self, view):
        # find the play that leaves the fewest groups (the weak plays come first)
        best = None
        best_groups = 100
        for move in view.legal_plays:
            groups = count_groups(hand_after(view.hand, move))
            if groups < best_groups:
                best = move
                best_groups = groups

        # pass if I would have to break up a group
        if view.can_pass and best_groups >= count_groups(view.hand):
            return PASS
        return best

    def place(self, view, cards):
        # put the cards next to a pair if I have one
        for i in range(len(view.hand) - 1):
            if view.hand[i] == cards.value and view.hand[i + 1] == cards.value:
                return i
        # otherwise next to a single card
        for i in range(len(view.hand)):
            if view.hand[i] == cards.value:
                return i
        return DISCARD
