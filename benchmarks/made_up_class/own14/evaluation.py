"""Estimates how hard a hand is to get rid of. Lower costs are better."""

from dataclasses import dataclass
from functools import lru_cache

from nanaref_sdk import runs

Hand = tuple[int, ...]


@dataclass(frozen=True)
class Weights:
    """Adjustments to the cost of a hand, measured in turns."""

    per_run: float = 0.2
    weak_single: float = 0.06
    best_run: float = 0.15


@lru_cache(maxsize=50_000)
def fewest_turns(hand: Hand) -> int:
    """Return the fewest plays that would empty the hand."""
    if not hand:
        return 0
    # The first card goes alone, or joins an equal once the cards between have gone.
    best = 1 + fewest_turns(hand[1:])
    for index in range(1, len(hand)):
        if hand[index] == hand[0]:
            best = min(best, fewest_turns(hand[1:index]) + fewest_turns(hand[index:]))
    return best


def hand_cost(hand: Hand, weights: Weights) -> float:
    """Score a hand by the turns that it needs and the strength of its runs."""
    if not hand:
        return float("-inf")  # Nothing is better than going out.
    groups = runs(hand)
    weakness = sum(7 - run.value for run in groups if run.count == 1)
    strength = max(run.count + run.value / 8 for run in groups)
    return (
        fewest_turns(hand)
        + weights.per_run * len(groups)
        + weights.weak_single * weakness
        - weights.best_run * strength
    )
