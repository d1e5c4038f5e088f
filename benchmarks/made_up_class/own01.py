"""My Nana Toridori bot. It tries to have as few groups in its hand as it can."""

from nanaref_sdk import DISCARD, PASS, Bot, hand_after


def count_groups(hand):
    groups = 0
    for i in range(len(hand)):
        if i == 0 or hand[i] != hand[i - 1]:
            groups = groups + 1
    return groups


class MyBot(Bot):
    def play(self, view):
        # find the play that leaves the fewest groups (the weakest one if it is a tie)
        best = None
        best_groups = 1000
        for play in view.legal_plays:
            groups = count_groups(hand_after(view.hand, play))
            if groups < best_groups:
                best = play
                best_groups = groups

        # don't break up a group, unless somebody is nearly out
        danger = False
        for seat in range(len(view.hand_sizes)):
            size = view.hand_sizes[seat]
            if seat != view.seat and size > 0 and size <= 2:
                danger = True
        if view.can_pass and not danger and best_groups == count_groups(view.hand):
            return PASS
        return best

    def place(self, view, cards):
        # only keep cards if they can go next to the same number
        for i in range(len(view.hand)):
            if view.hand[i] == cards.value:
                return i
        return DISCARD
