# Bea from the tutorial, plus two ideas.
from nanaref_sdk import DISCARD, PASS, Bot, hand_after, runs


class Blocker(Bot):
    few_runs = 2
    danger = 2

    def someone_almost_out(self, view):
        for seat, size in enumerate(view.hand_sizes):
            if seat != view.seat and 0 < size <= self.danger:
                return True
        return False

    def play(self, view):
        play = min(view.legal_plays, key=lambda play: len(runs(hand_after(view.hand, play))))
        runs_left = len(runs(hand_after(view.hand, play)))
        joins = runs_left < len(runs(view.hand)) - 1

        # Idea 1: if a rival is almost out, stop saving and play my strongest set.
        if self.someone_almost_out(view) and not joins:
            return view.legal_plays[-1]

        if not view.table or view.table.value in view.hand or joins:
            return play
        if play.count >= 3 and runs_left > self.few_runs:
            self.say(f"saving {play.cards}")
            return PASS
        return play

    def place(self, view, cards):
        # Idea 2: add the cards to my longest run of that value, not just the first one.
        best = None
        for run in runs(view.hand):
            if run.value == cards.value and (best is None or run.count > best.count):
                best = run
        if best is None:
            return DISCARD
        return best.start
