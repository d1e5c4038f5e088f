"""Judge each choice by the hand that it leaves, once any beaten cards are kept or discarded.

Costs are in turns. To tune the weights, see examples/expert.txt.
"""

import math
from functools import lru_cache

from nanaref_sdk import (
    DISCARD,
    PASS,
    Bot,
    Cards,
    Discard,
    Pass,
    Play,
    View,
    hand_after,
    hand_with,
    runs,
)


@lru_cache(maxsize=1 << 16)
def fewest_turns(values: tuple[int, ...]) -> int:
    """To play runs of these values, if nothing had to be beaten. Runs join as a gap is cleared."""
    if not values:
        return 0
    joined = (
        fewest_turns(values[1:at]) + fewest_turns(values[at:])
        for at in range(1, len(values))
        if values[at] == values[0]
    )
    return min((1 + fewest_turns(values[1:]), *joined))


class Expert(Bot):
    # What a hand costs, besides its fewest turns.
    each_run = 0.8
    pair = -1.0
    triple = -2.5
    each_value = -0.1
    single_at_an_end = -0.2
    about_to_join = -0.5
    best_run = -2.0
    worst_run = 0.4
    last_turn = -7.0
    last_turn_strength = -1.0

    # What a play gains: by its strength, and by the chance that nobody beats it.
    when_following = -0.3
    before_the_last_turn = 3.0
    when_a_rival_is_close = 1.0
    unbeaten = 3.5
    unbeaten_for_each_rival = -0.6
    half_unbeaten_at = 3.7

    # What a pass costs.
    passing_for_each_rival = -0.4
    passing_for_the_table = 0.15
    passing_for_each_pass = 0.5

    def play(self, view: View) -> Play | Pass:
        rivals = [size for seat, size in enumerate(view.hand_sizes) if size and seat != view.seat]
        lead = self.unbeaten + self.unbeaten_for_each_rival * len(rivals)

        def cost(play: Play) -> float:
            rest = hand_after(view.hand, play)
            if not rest:
                return -math.inf
            worth = self.when_a_rival_is_close / min(rivals)
            if view.table:
                rest = self.best_placing(rest, view.table)[1]
                worth += self.when_following
            worth += self.before_the_last_turn * (len(runs(rest)) == 1)
            unbeaten = 1 / (1 + math.exp(2 * (self.half_unbeaten_at - strength(play))))
            return self.cost(rest) - worth * strength(play) - lead * unbeaten

        best = min(view.legal_plays, key=cost)
        if not view.table:
            return best
        waiting = self.cost(view.hand) + self.passing_for_each_rival * len(rivals)
        waiting += self.passing_for_the_table * strength(view.table)
        waiting += self.passing_for_each_pass * view.passes
        return PASS if waiting < cost(best) else best

    def place(self, view: View, cards: Cards) -> int | Discard:
        return self.best_placing(view.hand, cards)[0]

    def best_placing(
        self, hand: tuple[int, ...], cards: Cards
    ) -> tuple[int | Discard, tuple[int, ...]]:
        """And the hand after it. Cards go beside their equals, or else at the end."""
        places = [run.start for run in runs(hand) if run.value == cards.value] or [len(hand)]
        hands: dict[int | Discard, tuple[int, ...]] = {DISCARD: hand}
        hands |= {place: hand_with(hand, cards, place) for place in places}
        return min(hands.items(), key=lambda placing: self.cost(placing[1]))

    def cost(self, hand: tuple[int, ...]) -> float:
        held = runs(hand)
        values, strengths = tuple(run.value for run in held), list(map(strength, held))
        total = fewest_turns(values) + self.best_run * max(strengths)
        total += self.worst_run * min(strengths)
        for at, (_, count, value) in enumerate(held):
            total += self.each_run + self.each_value * (value - 4)
            if count > 1:
                total += self.pair if count == 2 else self.triple
            elif at in (0, len(held) - 1):
                total += self.single_at_an_end
            if values[at + 2 : at + 3] == (value,):
                total += self.about_to_join
        if len(held) == 1:
            total += self.last_turn + self.last_turn_strength * strengths[0]
        return total


def strength(cards: Play | Cards) -> float:
    return min(cards.count, 5) + cards.value / 8
