"""Judge each choice by the hand that it leaves, once any beaten cards are kept or discarded.

Costs are in turns. The weights come from `nanaref tune`, over the ranges in examples/expert.txt.
"""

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
    each_run = 0.3
    pair = -0.2
    triple = -0.4
    each_further_card = -0.15
    single_value = -0.05
    pair_value = -0.03
    set_value = -0.02
    best_run = -0.1
    last_turn = 0.0
    last_turn_value = -0.03

    # What a play gains by its strength.
    when_leading = 0.0
    when_following = 0.1
    before_the_last_turn = 0.3
    when_a_rival_is_close = 0.1
    each_pass_so_far = 0.05

    # What a pass costs.
    passing = -1.2
    passing_with_no_pile = 0.2
    passing_when_a_rival_is_close = 0.2
    passing_for_each_turn = 0.0
    passing_for_each_rival = 0.0

    def play(self, view: View) -> Play | Pass:
        rivals = [size for seat, size in enumerate(view.hand_sizes) if size and seat != view.seat]
        closeness = 1 / min(rivals)

        def cost(play: Play) -> float:
            rest = hand_after(view.hand, play)
            if not rest:
                return -100
            if view.table:
                rest = self.best_placing(rest, view.table)[1]
            worth = self.when_following if view.table else self.when_leading
            worth += self.before_the_last_turn * (len(runs(rest)) == 1)
            worth += self.when_a_rival_is_close * closeness + self.each_pass_so_far * view.passes
            return self.cost(rest) - worth * strength(play)

        best = min(view.legal_plays, key=cost)
        waiting = self.cost(view.hand) + self.passing
        waiting += self.passing_with_no_pile * (view.pile_size == 0)
        waiting += self.passing_when_a_rival_is_close * closeness
        waiting += self.passing_for_each_turn * len(runs(view.hand))
        waiting += self.passing_for_each_rival * len(rivals)
        return PASS if view.can_pass and waiting < cost(best) else best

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
        total = fewest_turns(tuple(run.value for run in held)) + self.each_run * len(held)
        for _, count, value in held:
            if count == 1:
                total += self.single_value * (value - 4)
            elif count == 2:
                total += self.pair + self.pair_value * (value - 4)
            else:
                total += self.triple + self.each_further_card * (count - 3)
                total += self.set_value * (value - 4)
        if len(held) == 1:
            total += self.last_turn + self.last_turn_value * (held[0].value - 4)
        return total + self.best_run * max(map(strength, held))


def strength(play: Play) -> float:
    return min(play.count, 5) + play.value / 8
