"""The moves of sample/greedy, for a whole batch at once. Row i of each array is one decision."""

import numpy as np
from numpy.typing import ArrayLike

from nanaref_sdk import Bot
from nanaref_sdk.arrays import DISCARD_ACTION, KEEP_ACTION, Views, play_actions


class Vector(Bot):
    @classmethod
    def play_batch(cls, views: Views) -> ArrayLike:
        counts = views.most_playable * (views.most_playable >= views.fewest_playable)
        start = (8 * counts - views.hand * (counts > 0)).argmax(axis=1)
        plays = play_actions(start, counts.max(axis=1))

        equals = views.hand == views.offered_value[:, None]
        keeps = np.where(equals.any(axis=1), KEEP_ACTION + equals.argmax(axis=1), DISCARD_ACTION)
        return np.where(views.offered_count > 0, keeps, plays)
