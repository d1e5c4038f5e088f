"""Two ways to play, for a whole batch at once."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nanaref_sdk.actions import DISCARD_ACTION, KEEP_ACTION, PASS_ACTION
from nanaref_sdk.arrays.planes import Ints
from nanaref_sdk.arrays.views import Views, play_actions

Policy: TypeAlias = Callable[[Views], ArrayLike]
"""It gives an action for each row."""

_ILLEGAL = 1000


def weakest(views: Views) -> Ints:
    """The autopilot: the weakest legal play, leftmost among equals. It keeps nothing."""
    plays = _cheapest(views, views.fewest_playable, 0)
    return np.where(views.offered_count, DISCARD_ACTION, plays)


def tidiest(views: Views) -> Ints:
    """The weakest whole run, unless another's neighbours would join. It keeps what it can join."""
    hand, lengths = views.hand, views.most_playable
    cards = hand.ravel()
    before = np.roll(cards, 1).reshape(hand.shape)
    after = cards.take(np.arange(hand.size).reshape(hand.shape) + lengths)
    untidiness = 2 * (before == hand) + ((before != after) | (before == 0))
    plays = _cheapest(views, lengths, 100 * untidiness.astype(np.int16))

    equals = lengths * (hand == views.offered_value[:, None])
    keeps = np.where(equals.any(axis=1), KEEP_ACTION + equals.argmax(axis=1), DISCARD_ACTION)
    return np.where(views.offered_count, keeps, plays)


def _cheapest(views: Views, counts: NDArray[np.int16], penalty: NDArray[Any] | int) -> Ints:
    is_legal = views.fewest_playable <= views.most_playable
    start = np.where(is_legal, counts * 8 + views.hand + penalty, _ILLEGAL).argmin(axis=1)
    rows = np.arange(len(views))
    return np.where(is_legal[rows, start], play_actions(start, counts[rows, start]), PASS_ACTION)
