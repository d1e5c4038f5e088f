"""Watches what each rival picks up and passes on, and guesses who can beat a play."""

from nanaref_sdk import DISCARD, PASS, Bot, EventKind, hand_after, hand_with, runs, unseen


class Watcher(Bot):
    def __init__(self):
        self.forget()

    def forget(self):
        self.held = [[0] * 8 for _ in range(6)]  # by seat and value: seen kept, not yet played
        self.balked = {}  # by seat: the weakest set passed on since it last kept anything
        self.table = None

    def on_event(self, event):
        kind, seat, cards = event.kind, event.seat, event.cards
        if kind == EventKind.ROUND_START:
            self.forget()
        elif kind == EventKind.PLAY:
            self.table = cards
            self.held[seat][cards.value] = max(0, self.held[seat][cards.value] - cards.count)
            if seat in self.balked and cards > self.balked[seat]:
                del self.balked[seat]  # that pass was by choice
        elif kind == EventKind.PASS:
            self.balked[seat] = min(self.table, self.balked.get(seat, self.table))
        elif kind == EventKind.KEEP:
            self.balked.pop(seat, None)
            if cards:
                self.held[seat][cards.value] += cards.count

    def holds_up(self, view, cards):
        """A rough chance that no rival beats these cards."""
        hidden, chance = unseen(view), 1.0
        for seat, size in enumerate(view.hand_sizes):
            if seat == view.seat or not size:
                continue
            unknown = size - sum(self.held[seat])
            trust = 0.3 if seat in self.balked and cards >= self.balked[seat] else 1.0
            for value in range(1, 8):
                known = self.held[seat][value]
                missing = cards.count + (value <= cards.value) - known
                if missing <= 0:
                    chance *= 1 - 0.95 * trust
                elif missing <= min(unknown, hidden[value] - known):
                    odds = 0.6 if known else min(0.9, unknown / 8)  # people keep what matches
                    chance *= 1 - trust * odds * 0.3 ** (missing - 1)
        return chance

    def cost(self, hand):
        return sum(
            1.3 - 0.05 * run.value if run.count == 1 else 0.9 - 0.02 * run.value
            for run in runs(hand)
        )

    def best_keep(self, hand, cards):
        options = [(self.cost(hand), DISCARD)]
        if hand and cards:
            options += [(self.cost(hand_with(hand, cards, p)), p) for p in range(len(hand) + 1)]
        return min(options, key=lambda option: option[0])

    def play(self, view):
        def score(play):
            rest = hand_after(view.hand, play)
            if not rest:
                return -100
            left, safe = len(runs(rest)), self.holds_up(view, play.cards)
            worth = 1.0 if left == 1 else -0.8 if left > 2 else 0.0  # save winners for the end
            return self.best_keep(rest, view.table)[0] - worth * safe

        best = min(view.legal_plays, key=score)
        return PASS if view.can_pass and score(best) > self.cost(view.hand) - 0.2 else best

    def place(self, view, cards):
        return self.best_keep(view.hand, cards)[1]
