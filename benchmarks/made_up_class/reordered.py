# Greedy player: simulate each option, score what is left, take the smallest score.

from dataclasses import dataclass
from functools import lru_cache

from nanaref_sdk import DISCARD, PASS, Bot, Cards, Play, View, hand_after, hand_with, runs


@dataclass(frozen=True)
class ScoredPlay:
    play: Play
    cost: float


@dataclass(frozen=True)
class Weights:
    best_run: float = 0.15
    per_run: float = 0.2
    weak_single: float = 0.06


Hand = tuple[int, ...]


def best_play(view: View, weights: Weights) -> ScoredPlay:
    options = []
    for play in view.legal_plays:
        placement = best_placement(hand_after(view.hand, play), view.table, weights)
        options.append(ScoredPlay(play, placement.cost))
    return min(options, key=lambda option: option.cost)


class OneStep(Bot):
    draw_value: float = 0.3
    weights: Weights = Weights()

    def place(self, view: View, cards: Cards) -> object:
        position = best_placement(view.hand, cards, self.weights).position
        return DISCARD if position is None else position

    def play(self, view: View) -> object:
        best = best_play(view, self.weights)
        pass_cost = hand_cost(view.hand, self.weights)
        if view.pile_size > 0:  # a free card
            pass_cost -= self.draw_value
        if view.can_pass and pass_cost < best.cost:
            return PASS
        return best.play


# the heuristic
def hand_cost(hand: Hand, weights: Weights) -> float:
    if not hand:
        return float("-inf")
    groups = runs(hand)
    weakness = sum(7 - run.value for run in groups if run.count == 1)
    strength = max(run.count + run.value / 8 for run in groups)
    return (
        fewest_turns(hand)
        + weights.per_run * len(groups)
        + weights.weak_single * weakness
        - weights.best_run * strength
    )


@dataclass(frozen=True)
class Placement:
    position: int | None
    cost: float


def best_placement(hand: Hand, cards: Cards | None, weights: Weights) -> Placement:
    options = [Placement(None, hand_cost(hand, weights))]
    if cards is not None and cards.value in hand:
        for position in range(len(hand) + 1):
            kept = hand_with(hand, cards, position)
            options.append(Placement(position, hand_cost(kept, weights)))
    return min(options, key=lambda option: option.cost)


# memoised recursion
@lru_cache(maxsize=50_000)
def fewest_turns(hand: Hand) -> int:
    if not hand:
        return 0
    best = 1 + fewest_turns(hand[1:])
    for index in range(1, len(hand)):
        if hand[index] == hand[0]:
            best = min(best, fewest_turns(hand[1:index]) + fewest_turns(hand[index:]))
    return best
