# Nana Toridori bot
# Give every play a score and pick the one with the highest score.
from nanaref_sdk import DISCARD, PASS, Bot, hand_after, hand_with, runs


def hand_score(hand):
    # fewer groups is better, because each group takes a turn to play
    score = 0
    for group in runs(hand):
        score -= 10
        if group.count == 1 and group.value <= 3:
            score -= 2  # small single cards are hard to get rid of
    return score


def best_spot(hand, cards):
    # try the cards in every spot, and see if that beats throwing them away
    spot = DISCARD
    best = hand_score(hand) - 1  # minus 1 so that a tie means keep
    for i in range(len(hand) + 1):
        score = hand_score(hand_with(hand, cards, i))
        if score > best:
            best = score
            spot = i
    return spot


def play_score(view, play):
    left = hand_after(view.hand, play)
    if len(left) == 0:
        return 1000  # we go out!
    score = hand_score(left) - hand_score(view.hand)
    # use up the low cards first
    score -= play.value * 0.5
    # bonus if the cards we beat match something we have
    if view.table is not None and view.table.value in left:
        score += 3 * view.table.count
    # save big groups for later, unless someone is nearly out
    nearly_out = False
    for size in view.hand_sizes:
        if 0 < size <= 2:
            nearly_out = True
    if not nearly_out and len(runs(left)) > 2:
        score -= 4 * (play.count - 1)
    return score


class ScoreBot(Bot):
    def play(self, view):
        best_play = view.legal_plays[0]
        for play in view.legal_plays:
            if play_score(view, play) > play_score(view, best_play):
                best_play = play
        # passing counts as a score of 0
        if view.can_pass and play_score(view, best_play) < 0:
            return PASS
        return best_play

    def place(self, view, cards):
        return best_spot(view.hand, cards)
