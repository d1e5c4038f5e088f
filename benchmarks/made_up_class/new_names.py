"""My bot. It rates how heavy my cards would be after each move and goes for the lightest."""

from functools import lru_cache as remember
from math import exp as e_to

from nanaref_sdk import DISCARD, PASS, Bot, Cards, hand_after, hand_with, runs, unseen


@remember(maxsize=100_000)
def steps_to_clear(faces):
    if not faces:
        return 0
    shortest = 1 + steps_to_clear(faces[1:])
    for k in range(1, len(faces)):
        if faces[k] == faces[0]:
            shortest = min(shortest, steps_to_clear(faces[1:k]) + steps_to_clear(faces[k:]))
    return shortest


def punch(combo):
    # S-shaped curve
    tier = combo.count - 1 + (combo.value - 1) / 7
    return 1 - e_to(-tier * tier / 4)


class Featherweight(Bot):
    block_tax = 0.3
    runt_tax = 0.35
    combo_credit = 0.55
    ace_credit = 0.6
    tempo = 0.8
    panic = 0.5
    gift_tax = 0.6

    def burden(self, row):
        if not row:
            return -100.0
        blocks = runs(row)
        hits = [punch(b) for b in blocks]
        load = steps_to_clear(tuple(b.value for b in blocks)) + self.block_tax * len(blocks)
        load += self.runt_tax * sum((7 - b.value) / 6 for b in blocks if b.count == 1)
        return load - self.combo_credit * sum(hits) - self.ace_credit * max(hits)

    def pick_slot(self, row, combo):
        # brute force
        menu = [(self.burden(row), DISCARD)]
        for slot in range(len(row) + 1):
            menu.append((self.burden(hand_with(row, combo, slot)), slot))
        return min(menu, key=lambda item: item[0])

    def survives(self, move, foes):
        prob = 1.0
        for held in foes:
            if held > move.count or (held == move.count and move.value < 7):
                prob *= punch(move) ** min(1.0, held / (2 * move.count + 1))
        return prob

    def rate_move(self, state, move, foes):
        row = hand_after(state.hand, move)
        if not row:
            return self.burden(row)
        mark = self.pick_slot(row, state.table)[0] if state.table else self.burden(row)
        sticks = self.survives(move, foes)
        if move.count <= min(foes) <= 2:
            mark += self.gift_tax * (1 - sticks)
        return mark - self.tempo * sticks * (2 if len(runs(row)) == 1 else 1)

    def rate_skip(self, state, foes):
        mark = self.burden(state.hand)
        if state.pile_size:  # we would pick one up
            deck = unseen(state)
            marks = {f: self.pick_slot(state.hand, Cards(1, f))[0] for f in range(1, 8)}
            mark = sum(deck[face] * marks[face] for face in marks) / sum(deck.values())
        return mark + (self.panic if min(foes) <= 2 else 0)

    def play(self, state):
        foes = [held for who, held in enumerate(state.hand_sizes) if held and who != state.seat]
        menu = [(self.rate_move(state, move, foes), move) for move in state.legal_plays]
        if state.can_pass:
            menu.append((self.rate_skip(state, foes), PASS))
        return min(menu, key=lambda item: item[0])[1]

    def place(self, state, combo):
        return self.pick_slot(state.hand, combo)[1]
