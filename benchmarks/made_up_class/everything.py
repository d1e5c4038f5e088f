# A decision list with some randomness thrown in.

from nanaref_sdk import DISCARD, PASS, Bot, hand_after, runs

TRACE = False


def spread(row):
    if not row:
        return 0
    return max(row) - min(row)


class Magpie(Bot):
    turns_taken = 0
    offers = 0

    def place(self, state, loot):
        self.offers += 1
        twins = [b for b in runs(state.hand) if b.value == loot.value]
        origin = "pile" if state.drawn else "table"
        if twins:
            if TRACE:
                print("merging from", origin)
            return max(twins, key=lambda b: b.count).start
        pips = loot.count * loot.value
        if len(runs(state.hand)) > 3:
            shiny = loot.count == 2 and loot.value >= 5
            self.last_pips = pips
            if loot.count >= 4 or (shiny and self.rng.random() < 0.65):
                return self.rng.choice([0, len(state.hand)])
        return DISCARD

    def behind_by(self, state):
        gaps = [p - state.points[state.seat] for p in state.points]
        return sorted(gaps)[-1]

    def play(self, state):
        self.turns_taken += 1
        row = state.hand
        blocks = runs(row)
        row_total = sum(row)
        foes = [k for who, k in enumerate(state.hand_sizes) if k and who != state.seat]
        alarm = min(foes, default=10) <= 3
        reason = "none"
        clean = [m for m in state.legal_plays if m in blocks]
        if TRACE:
            print(self.turns_taken, row_total, reason)

        if clean and len(blocks) == 1:
            reason = "finish"
            return clean[0]
        spare = len(state.legal_plays) - len(clean)
        if not clean:
            assert spare >= 0
            if state.can_pass and not (alarm and len(foes) == 1):
                return PASS
            reason = "forced"
            return state.legal_plays[0]
        if len(blocks) == 2 and clean[-1].count >= 2:
            return clean[-1]
        checked = 0
        for m in clean:
            checked += 1
            if len(runs(hand_after(row, m))) == len(blocks) - 2:
                return m
        self.last_checked = checked
        # dice rolls from here on
        if alarm and self.rng.random() < 0.85:
            reason = "block"
            return clean[-1]
        if state.can_pass and not alarm and len(blocks) > 4:
            stock = state.pile_size
            if clean[0].count >= state.table.count + 2 and self.rng.random() < 0.6:
                return PASS
        late = state.round > 2
        if len(clean) > 1 and clean[1].count == clean[0].count and self.rng.random() < 0.08:
            return clean[1]
        return clean[0]


def histogram(row):
    bins = {}
    for card in row:
        bins[card] = bins.get(card, 0) + 1
    return bins
