# Linear evaluation with features I picked after watching some games.

import math
from functools import lru_cache

from nanaref_sdk import DISCARD, PASS, Bot, hand_after, hand_with, runs


@lru_cache(maxsize=1 << 16)
def min_steps(faces):
    if not faces:
        return 0
    merged = (
        min_steps(faces[1:k]) + min_steps(faces[k:])
        for k in range(1, len(faces))
        if faces[k] == faces[0]
    )
    return min((1 + min_steps(faces[1:]), *merged))


class Albatross(Bot):
    w_block = 0.9
    w_two = -1.0
    w_three = -2.2
    w_face = -0.1
    w_edge = -0.2
    w_sandwich = -0.5
    w_top = -2.0
    w_bottom = 0.4
    w_final = -6.0
    w_final_power = -1.0
    w_reply = -0.3
    w_setup = 3.0
    w_threat = 1.0
    w_control = 3.9
    w_control_opp = -0.6
    midpoint = 3.7
    skip_opp = -0.4
    skip_table = 0.15
    skip_streak = 0.5

    def play(self, state):
        opps = [n for who, n in enumerate(state.hand_sizes) if n and who != state.seat]
        control = self.w_control + self.w_control_opp * len(opps)

        def rate(move):
            after = hand_after(state.hand, move)
            if not after:
                return -math.inf
            factor = self.w_threat / min(opps)
            if state.table:
                after = self.arrange(after, state.table)[1]
                factor += self.w_reply
            factor += self.w_setup * (len(runs(after)) == 1)
            p_win = 1 / (1 + math.exp(2 * (self.midpoint - power(move))))  # sigmoid
            return self.evaluate(after) - factor * power(move) - control * p_win

        pick = min(state.legal_plays, key=rate)
        if not state.table:
            return pick
        skip = self.evaluate(state.hand) + self.skip_opp * len(opps)
        skip += self.skip_table * power(state.table)
        skip += self.skip_streak * state.passes
        return PASS if skip < rate(pick) else pick

    def place(self, state, combo):
        return self.arrange(state.hand, combo)[0]

    def arrange(self, row, combo):
        slots = [b.start for b in runs(row) if b.value == combo.value] or [len(row)]
        results = {DISCARD: row}
        results |= {slot: hand_with(row, combo, slot) for slot in slots}
        return min(results.items(), key=lambda entry: self.evaluate(entry[1]))

    def evaluate(self, row):
        blocks = runs(row)
        faces, powers = tuple(b.value for b in blocks), list(map(power, blocks))
        score = min_steps(faces) + self.w_top * max(powers)
        score += self.w_bottom * min(powers)
        for k, (_, size, face) in enumerate(blocks):
            score += self.w_block + self.w_face * (face - 4)
            if size > 1:
                score += self.w_two if size == 2 else self.w_three
            elif k in (0, len(blocks) - 1):
                score += self.w_edge
            if faces[k + 2 : k + 3] == (face,):
                score += self.w_sandwich
        if len(blocks) == 1:
            score += self.w_final + self.w_final_power * powers[0]
        return score


def power(combo):
    return min(combo.count, 5) + combo.value / 8
