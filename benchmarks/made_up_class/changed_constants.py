# Probability bot: plays whatever the odds favour.
from math import comb, prod

from nanaref_sdk import DISCARD, PASS, Bot, Cards, hand_after, hand_with, known_cards, runs, unseen

ADJACENT = 0.25
LEAD = 0.85


# odds of drawing k or more good cards
def tail(total, good, draws, k):
    ways = sum(comb(good, i) * comb(total - good, draws - i) for i in range(max(k, 0), draws + 1))
    return ways / comb(total, draws)


class OddsMaker(Bot):
    def count(self, view):
        known, left = known_cards(view), unseen(view)
        self.rivals = [
            (list(known[s]), n) for s, n in enumerate(view.hand_sizes) if n and s != view.seat
        ]
        self.pool = {
            v: max(0, left[v] - sum(held.count(v) for held, _ in self.rivals)) for v in range(1, 8)
        }
        self.total = sum(self.pool.values())
        self.safe = {}

    def p_unbeaten(self, cards):
        if cards not in self.safe:
            self.safe[cards] = prod(
                1 - self.p_beats(held, n, v, cards) for held, n in self.rivals for v in self.pool
            )
        return self.safe[cards]

    def p_beats(self, held, size, v, cards):
        need = cards.count + (v <= cards.value)
        missing = need - held.count(v)
        draws = min(max(size - len(held), 0), self.total)
        return tail(self.total, self.pool[v], draws, missing) * ADJACENT ** max(missing - 1, 0)

    def cost(self, hand):
        return sum(1.4 - LEAD * self.p_unbeaten(run.cards) for run in runs(hand))

    def best_keep(self, hand, cards):
        options = [(self.cost(hand), DISCARD)]
        if hand and cards:
            options += [(self.cost(hand_with(hand, cards, i)), i) for i in range(len(hand) + 1)]
        return min(options, key=lambda option: option[0])

    def play(self, view):
        self.count(view)
        score = {}
        for play in view.legal_plays:
            rest = hand_after(view.hand, play)
            if not rest:
                return play
            score[play] = self.best_keep(rest, view.table)[0] - LEAD * self.p_unbeaten(play.cards)
        if view.can_pass and view.pile_size:
            score[PASS] = sum(
                n / self.total * self.best_keep(view.hand, Cards(1, v))[0]
                for v, n in self.pool.items()
                if n
            )
        return min(score, key=score.get)

    def place(self, view, cards):
        self.count(view)
        return self.best_keep(view.hand, cards)[1]
