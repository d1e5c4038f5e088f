"""The tutorial's last bot, plus two ideas of my own."""

from nanaref_sdk import DISCARD, PASS, Bot, hand_after, runs


class Penguin(Bot):
    few_runs = 2
    danger = 2

    def play(self, view):
        play = min(view.legal_plays, key=lambda play: len(runs(hand_after(view.hand, play))))
        runs_left = len(runs(hand_after(view.hand, play)))
        joins = runs_left < len(runs(view.hand)) - 1
        if not view.table or view.table.value in view.hand or joins:
            return play
        # Idea 1: stop saving big sets when somebody else is nearly out.
        if self.rival_nearly_out(view):
            return play
        if play.count >= 3 and runs_left > self.few_runs:
            self.say(f"saving {play.cards}")
            return PASS
        return play

    def rival_nearly_out(self, view):
        for seat, size in enumerate(view.hand_sizes):
            if seat != view.seat and 0 < size <= self.danger:
                return True
        return False

    def place(self, view, cards):
        # Idea 2: put cards next to the longest run of their value, not just the first one.
        best = None
        for run in runs(view.hand):
            if run.value == cards.value and (best is None or run.count > best.count):
                best = run
        if best is None:
            return DISCARD
        return best.start
