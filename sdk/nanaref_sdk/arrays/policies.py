"""Simple ways to play, for a whole batch at once."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nanaref_sdk.actions import DISCARD_ACTION, KEEP_ACTION, PASS_ACTION
from nanaref_sdk.array_views import Ints, Views, play_actions

Policy: TypeAlias = Callable[[Views], ArrayLike]
"""A function that returns an action for each row."""

# A play's cost is the code of its cards, which is under 80, plus any of these penalties.
_JOINS_NOTHING = 100
_SPLITS_A_RUN = 200
_ILLEGAL = 1000


def weakest(views: Views) -> Ints:
    """The autopilot: the weakest legal play, leftmost among equals. It keeps nothing."""
    plays = _cheapest(views, views.fewest_playable, 0)
    return np.where(views.offered_count, DISCARD_ACTION, plays)


def tidiest(views: Views) -> Ints:
    """Play the weakest whole run, but prefer one whose removal joins its neighbours.

    Keep offered cards if they can join a run.
    """
    hand, lengths = views.hand, views.most_playable
    cards = hand.ravel()
    before = np.roll(cards, 1).reshape(hand.shape)
    after = cards.take(np.arange(hand.size).reshape(hand.shape) + lengths)
    splits_a_run = before == hand
    joins_nothing = (before != after) | (before == 0)
    penalty = np.int16(_SPLITS_A_RUN) * splits_a_run + np.int16(_JOINS_NOTHING) * joins_nothing
    return np.where(
        views.offered_count, keep_beside_equals(views), _cheapest(views, lengths, penalty)
    )


def keep_beside_equals(views: Views) -> Ints:
    """Keep the offered cards beside the longest run of their value, or else discard them."""
    equals = views.most_playable * (views.hand == views.offered_value[:, None])
    return np.where(equals.any(axis=1), KEEP_ACTION + equals.argmax(axis=1), DISCARD_ACTION)


def _cheapest(views: Views, counts: NDArray[np.int16], penalty: NDArray[Any] | int) -> Ints:
    """Play `counts` cards from the position where that costs least, or pass if none is legal."""
    is_legal = views.fewest_playable <= views.most_playable
    start = np.where(is_legal, counts * 8 + views.hand + penalty, _ILLEGAL).argmin(axis=1)
    rows = np.arange(len(views))
    return np.where(is_legal[rows, start], play_actions(start, counts[rows, start]), PASS_ACTION)
