"""The strongest policy in arrays: it weighs each whole run that it could play against passing.

The weights were fitted to the moves of sample/expert, and then improved by self-play.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nanaref_sdk.actions import PASS_ACTION
from nanaref_sdk.array_views import Ints, Views, play_actions
from nanaref_sdk.arrays.policies import keep_beside_equals
from nanaref_sdk.rules import DECK

Array = NDArray[Any]

_HALF_UNBEATEN_AT = 3.7
"""The strength of a play that wins about half of its tricks."""


def shrewdest(views: Views) -> Ints:
    """Join runs, save a strong one to win the lead with, and pass when that is better."""
    actions = keep_beside_equals(views)
    playing = np.flatnonzero(views.offered_count == 0)
    if len(playing):
        actions[playing] = _play_or_pass(Views(views.rows[playing]))
    return actions


class _Runs:
    """The runs of all hands, end to end. Each hand's padding is a last run, of no cards."""

    def __init__(self, views: Views) -> None:
        cards, width = views.hand.ravel(), views.hand.shape[1]
        starts_a_run = cards != np.roll(cards, 1)
        starts_a_run[::width] = True
        at = np.flatnonzero(starts_a_run)
        self.row, self.start = np.divmod(at, width)
        self.value = cards[at]
        self.count = views.most_playable.ravel()[at]
        self.strength = _strength(self.count, self.value)
        self.playable = np.flatnonzero(self.count >= views.fewest_playable.ravel()[at])
        """The indices of the runs that beat the table."""
        self._hand_starts = np.flatnonzero(self.start == 0)

    def count_by_hand(self, is_counted: Array) -> Array:
        """For each hand, how many of its runs are marked in `is_counted`."""
        return np.add.reduceat(is_counted, self._hand_starts, dtype=np.int64)

    def max_by_hand(self, values: Array) -> Array:
        """For each hand, the highest of its runs' `values`."""
        return np.maximum.reduceat(values, self._hand_starts)

    def strongest_of_the_others(self) -> Array:
        """For each run, the strength of the best that its hand has without it."""
        best = self.max_by_hand(self.strength)
        is_best = self.strength == best[self.row]
        second = np.where(
            self.count_by_hand(is_best) > 1, best, self.max_by_hand(self.strength * ~is_best)
        )
        return np.where(is_best, second[self.row], best[self.row])


def _play_or_pass(views: Views) -> Ints:
    runs, rows = _Runs(views), np.arange(len(views))
    is_rival = (views.hand_sizes > 0) & (
        np.arange(views.hand_sizes.shape[1]) != views.seat[:, None]
    )
    rivals = is_rival.sum(axis=1)
    shortest_rival = np.where(is_rival, views.hand_sizes, len(DECK)).min(axis=1)

    plays = np.full(views.hand.shape, -np.inf)
    at = runs.playable
    plays[runs.row[at], runs.start[at]] = _play_scores(views, runs, rivals, shortest_rival)
    start = plays.argmax(axis=1)
    pass_score = (
        5.8
        + 9.6 * rivals
        + 12.7 * _strength(views.table_count, views.table_value)
        - 3.6 * views.passes
        + 6.3 * runs.max_by_hand(runs.strength)
    )
    passes = views.can_pass & (pass_score > plays[rows, start])
    return np.where(passes, PASS_ACTION, play_actions(start, views.most_playable[rows, start]))


def _play_scores(views: Views, runs: _Runs, rivals: Array, shortest_rival: Array) -> Array:
    """A score for each playable run. The higher, the better it is to play."""
    at = runs.playable
    row, value, count, strength = runs.row[at], runs.value[at], runs.count[at], runs.strength[at]

    # The two runs on either side. A value of 0 is the end of the hand.
    left, right = runs.value[at - 1], runs.value[at + 1]
    far_left = runs.value[at - 2] * (left > 0)
    far_right = runs.value.take(at + 2, mode="wrap") * (right > 0)
    left_count, right_count = runs.count[at - 1], runs.count[at + 1]
    joins = (left == right) & (left > 0)
    joins_a_long_run = joins & (np.maximum(left_count, right_count) > 2)
    spoils_a_join = ~joins & ((far_left == value) | (far_right == value))
    is_one_apart = ((left > 0) & (left == far_right)) | ((right > 0) & (right == far_left))
    prepares_a_join = ~joins & is_one_apart

    # The cards that it beats, if they were kept.
    table_count, table_value = views.table_count[row], views.table_value[row]
    equals = runs.count * (runs.value == views.table_value[runs.row])
    can_join_them = runs.count_by_hand(equals > 0)[row] > (value == table_value)
    kept = _strength(table_count + runs.max_by_hand(equals)[row] * can_join_them, table_value)

    best_left = runs.strongest_of_the_others()[at]
    best_left = np.maximum(best_left, joins * _strength(left_count + right_count, left))
    best_left = np.maximum(best_left, (can_join_them | (table_count > 1)) * kept)
    runs_left = runs.count_by_hand(runs.value > 0)[row] - 1 - joins
    unbeaten = 1 / (1 + np.exp(2 * (_HALF_UNBEATEN_AT - strength)))
    scores = (
        21.5 * (count == 1)
        + 10.7 * (count == 2)
        + 3.2 * (count == 3)
        - 0.9 * value
        + 17.8 * joins
        + 6.1 * joins_a_long_run
        - 17.2 * spoils_a_join
        + 14.2 * prepares_a_join
        + 29.7 * can_join_them
        + 21.5 * best_left
        + (19.0 * strength - 3.6 * best_left) * (runs_left == 1)
        + (20.2 - 2.7 * rivals[row]) * unbeaten
        + (6.1 / shortest_rival[row] - 3.1 * (table_count > 0)) * strength
    )
    return np.where(runs_left == 0, np.inf, scores)


def _strength(count: Array, value: Array) -> Array:
    """A number that orders cards as the game does. Five or more count alike: nearly unbeatable."""
    strength: Array = np.minimum(count, 5) + value / 8
    return strength
