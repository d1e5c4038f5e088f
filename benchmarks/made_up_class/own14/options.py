"""Works out what each available choice would do to the hand."""

from dataclasses import dataclass

from evaluation import Hand, Weights, hand_cost

from nanaref_sdk import Cards, Play, View, hand_after, hand_with


@dataclass(frozen=True)
class Placement:
    """Where to keep some cards (None to discard them), and the resulting cost."""

    position: int | None
    cost: float


@dataclass(frozen=True)
class ScoredPlay:
    """A legal play, and the cost of the best hand that it can leave."""

    play: Play
    cost: float


def best_placement(hand: Hand, cards: Cards | None, weights: Weights) -> Placement:
    """Compare discarding with keeping at every position. Ties favour discarding."""
    options = [Placement(None, hand_cost(hand, weights))]
    if cards is not None and cards.value in hand:
        for position in range(len(hand) + 1):
            kept = hand_with(hand, cards, position)
            options.append(Placement(position, hand_cost(kept, weights)))
    return min(options, key=lambda option: option.cost)


def best_play(view: View, weights: Weights) -> ScoredPlay:
    """Find the best play, counting any cards it picks up. Ties favour the weakest."""
    options = []
    for play in view.legal_plays:
        placement = best_placement(hand_after(view.hand, play), view.table, weights)
        options.append(ScoredPlay(play, placement.cost))
    return min(options, key=lambda option: option.cost)
