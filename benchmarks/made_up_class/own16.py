"""Count the cards, then minimise the expected number of turns needed to go out."""

from math import comb, prod

from nanaref_sdk import DISCARD, PASS, Bot, Cards, hand_after, hand_with, known_cards, runs, unseen

ADJACENT = 0.6  # assumed P(one more equal card lies next to the others)
LEAD = 0.7  # assumed worth of winning the trick, in turns


def tail(total, good, draws, k):
    """P(X >= k) for X ~ Hypergeometric(total, good, draws)."""
    ways = sum(comb(good, i) * comb(total - good, draws - i) for i in range(max(k, 0), draws + 1))
    return ways / comb(total, draws)


class Hypergeometric(Bot):
    def count(self, view):
        """Split the unseen cards into those a rival surely holds and a random pool."""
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
        """Treat rivals and values as independent (only approximately true)."""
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
        """By linearity: a turn for each run, less its chance of winning the lead."""
        return sum(1 - LEAD * self.p_unbeaten(run.cards) for run in runs(hand))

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
        if view.can_pass and view.pile_size:  # law of total expectation over the drawn card
            score[PASS] = sum(
                n / self.total * self.best_keep(view.hand, Cards(1, v))[0]
                for v, n in self.pool.items()
                if n
            )
        return min(score, key=score.get)

    def place(self, view, cards):
        self.count(view)
        return self.best_keep(view.hand, cards)[1]
