"""Playing a round out many times over, for bots that search."""

import random
from collections.abc import Callable, Sequence

import numpy as np

from nanaref_sdk.actions import encode_action
from nanaref_sdk.arrays.games import Games
from nanaref_sdk.arrays.planes import Ints
from nanaref_sdk.arrays.policies import Policy, tidiest
from nanaref_sdk.rules import Choice, Game, IllegalMove, Mode, View
from nanaref_sdk.rules.scoring import FIRST_OUT_POINTS, LATER_OUT_POINTS
from nanaref_sdk.sampling import likely_game


def playouts(
    view: View,
    choices: Sequence[Choice],
    guesses: int,
    rng: random.Random,
    policy: Policy = tidiest,
    guess: Callable[[View, random.Random], Game] = likely_game,
) -> Ints:
    """By choice and guess: the seat's points in this round, as advanced mode counts them.

    Every choice meets the same guesses of the hidden cards. After it, `policy` plays all seats.
    """
    # Only this round is played, so the score before it must not end the match.
    afresh = view._replace(points=(0,) * len(view.points), mode=Mode.ADVANCED)
    games = Games.of([guess(afresh, rng) for _ in range(guesses)], len(choices), seed=0)
    rows, points = np.arange(len(games)), np.zeros(len(games), np.int64)
    actions = np.tile([encode_action(choice) for choice in choices], guesses)
    while True:
        if not games.apply(actions, rows).all():
            raise IllegalMove("a choice, or an action of the policy, is against the rules")
        is_next_round = games.round[rows] > view.round
        points[rows[is_next_round]] = games.points[rows[is_next_round], view.seat]
        sizes = games.hand_sizes[rows := rows[~is_next_round]]
        is_out = sizes[:, view.seat] == 0
        is_first = np.count_nonzero(sizes[is_out], axis=1) == len(view.hand_sizes) - 1
        points[rows[is_out]] = np.where(is_first, FIRST_OUT_POINTS, LATER_OUT_POINTS)
        if not len(rows := rows[~is_out]):
            return points.reshape(guesses, len(choices)).T
        games.pass_while_forced(rows)
        actions = np.asarray(policy(games.views(rows)))
