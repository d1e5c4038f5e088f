"""Playing a round out many times over, for bots that search."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from nanaref_sdk import turn
from nanaref_sdk.actions import encode_action
from nanaref_sdk.array_views import Ints, Views
from nanaref_sdk.arrays.games import Games
from nanaref_sdk.arrays.policies import Policy, tidiest
from nanaref_sdk.bot import Bot, plays_batches
from nanaref_sdk.dealing import decision_seed
from nanaref_sdk.rules import Choice, Game, IllegalMove, Mode, View
from nanaref_sdk.rules.scoring import FIRST_OUT_POINTS, LATER_OUT_POINTS
from nanaref_sdk.sampling import likely_game
from nanaref_sdk.serving.players import load
from nanaref_sdk.serving.seat import Seat

Guess: TypeAlias = Callable[[View, random.Random], Game]
Position: TypeAlias = tuple[View, Sequence[Choice]]
"""A view, and the choices to try in it."""
_Trial: TypeAlias = tuple[Game, Sequence[Choice]]
"""A guessed game, and the choices to try in it."""

_ROWS_AT_ONCE = 10_000  # about 30 MB, and more is no quicker


def playouts(
    view: View,
    choices: Sequence[Choice],
    guesses: int,
    rng: random.Random,
    policy: Policy | type[Bot] | str = tidiest,
    guess: Guess = likely_game,
) -> Ints:
    """The seat's points in this round, as advanced mode counts them, indexed by choice and guess.

    Every choice is tried on the same guesses of the hidden cards, which `guess` makes. Then
    `policy` plays all seats. A Bot class, or a sample such as "sample/counter", is asked one
    decision at a time, which is far slower than a policy in arrays.
    """
    return playouts_at([(view, choices)], guesses, rng, policy, guess)[0]


def playouts_at(
    positions: Sequence[Position],
    guesses: int,
    rng: random.Random,
    policy: Policy | type[Bot] | str = tidiest,
    guess: Guess = likely_game,
) -> list[Ints]:
    """`playouts` for each position. They are played together, so this is quicker than a loop."""
    if isinstance(policy, str) and policy.startswith("sample/"):
        policy = _sample_class(policy)
    if not callable(policy):
        raise TypeError(
            f'A policy is a Bot class, a name like "sample/counter" or a function of Views, not '
            f"{policy!r}."
        )
    points: list[int] = []
    for trials in _groups_of_trials(positions, guesses, rng, guess):
        if isinstance(policy, type):
            move_time = positions[0][0].move_time
            points += _play_with_bot(trials, cast(type[Bot], policy), rng, move_time)
        else:
            points += _play_in_arrays(trials, policy).tolist()

    tables = []
    start = 0
    for _, choices in positions:
        stop = start + guesses * len(choices)
        tables.append(np.array(points[start:stop], np.int64).reshape(guesses, len(choices)).T)
        start = stop
    return tables


@cache
def _sample_class(name: str) -> type[Bot]:
    return load(name).bot_class


def _groups_of_trials(
    positions: Sequence[Position], guesses: int, rng: random.Random, guess: Guess
) -> Iterator[list[_Trial]]:
    trials: list[_Trial] = []
    rows = 0
    for view, choices in positions:
        # Only this round is played, so the score before it must not end the match.
        unscored = view._replace(points=(0,) * len(view.points), mode=Mode.ADVANCED)
        for _ in range(guesses):
            trials.append((guess(unscored, rng), choices))
            rows += len(choices)
            if rows >= _ROWS_AT_ONCE:
                yield trials
                trials, rows = [], 0
    if rows:
        yield trials


def _play_in_arrays(trials: list[_Trial], policy: Policy) -> Ints:
    """The points of the seat on turn, for each choice of each trial."""
    copies = [len(choices) for _, choices in trials]
    games = Games.of([game for game, _ in trials], copies, seed=0)
    seat, first_round = games.turn.copy(), games.round.copy()
    points = np.zeros(len(games), np.int64)
    rows = np.arange(len(games))
    actions = np.array([encode_action(choice) for _, choices in trials for choice in choices])
    while True:
        if not games.apply(actions, rows).all():
            raise IllegalMove("a choice, or an action of the policy, is against the rules")
        is_scored = games.round[rows] > first_round[rows]
        scored = rows[is_scored]
        points[scored] = games.points[scored, seat[scored]]
        rows = rows[~is_scored]

        # A seat that is out knows its points, so the rest of its round is not played.
        is_out = games.hand_sizes[rows, seat[rows]] == 0
        out = rows[is_out]
        is_first = np.count_nonzero(games.hand_sizes[out], axis=1) == games.seats[out] - 1
        points[out] = np.where(is_first, FIRST_OUT_POINTS, LATER_OUT_POINTS)
        rows = rows[~is_out]
        if not len(rows):
            return points
        games.pass_while_forced(rows)
        actions = np.asarray(policy(games.views(rows)))


def _seeded(policy: Policy, rng: random.Random) -> Policy:
    """Give each decision a random seed, as the referee does."""
    seeds = np.random.default_rng(rng.getrandbits(64))

    def seeded_policy(views: Views) -> ArrayLike:
        views.rows["seed"] = seeds.integers(2**32, size=len(views))
        return policy(views)

    return seeded_policy


def _play_with_bot(
    trials: list[_Trial], bot_class: type[Bot], rng: random.Random, move_time: float
) -> list[int]:
    """As `_play_in_arrays`, with a new instance of the bot in each seat of each playout."""
    if plays_batches(bot_class):
        with turn.timed(move_time):
            return list(_play_in_arrays(trials, _seeded(bot_class.play_batch, rng)))
    points = []
    for guessed, choices in trials:
        base_seed = rng.getrandbits(48)
        for choice in choices:
            game = guessed.copy()
            seats = [Seat(bot_class) for _ in game.hands]
            game.apply(choice)
            while game.round == guessed.round and guessed.turn not in game.out:
                game.pass_while_forced()
                seed = decision_seed(base_seed, len(game.history))
                with turn.timed(move_time):
                    game.apply(seats[game.turn].decide(game.view(move_time), seed))
            if game.round > guessed.round:
                points.append(game.points[guessed.turn])
            else:
                is_first = game.out[0] == guessed.turn
                points.append(FIRST_OUT_POINTS if is_first else LATER_OUT_POINTS)
    return points
