"""Many matches as one environment, on the array engine. It needs only numpy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nanaref_sdk.actions import legal_action, with_value
from nanaref_sdk.arrays import Games, Views
from nanaref_sdk.arrays.planes import Bools, Ints
from nanaref_sdk.bot import plays_batches
from nanaref_sdk.players import Player, class_of, seat_maker
from nanaref_sdk.rl.encoding import encode_views
from nanaref_sdk.rl.rewards import ROUND_SCALE, Reward, check_reward, worth
from nanaref_sdk.rules import IllegalMove, Outcome, Rules
from nanaref_sdk.serving.packed import read_rows
from nanaref_sdk.serving.seat import Seat


class VectorEnv:
    """Each step is one decision in every match, by whichever of the learner's seats is on turn.

    The opponents have the last seats. A match that ends is replaced at once by a new one.
    """

    views: Views
    """What the seats on turn know. The observations are an encoding of it."""

    def __init__(
        self, count: int, rules: Rules, opponents: Sequence[Player], reward: Reward
    ) -> None:
        check_reward(reward)
        self.count, self.rules, self._reward = count, rules, reward
        self.learners = rules.seats - len(opponents)
        """How many seats the learner has."""
        if self.learners < 1:
            raise ValueError(f"{rules.seats} seats have room for {rules.seats - 1} opponents")
        self._opponents = [_Opponent(player) for player in opponents]
        self._rng = np.random.default_rng()

    def reset(self, seed: int | None = None) -> dict[str, NDArray[Any]]:
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        self.games = Games(self.rules, self.count, int(self._rng.integers(2**63)))
        for opponent in self._opponents:
            opponent.seats.clear()
        return self._observe()

    def step(
        self, actions: ArrayLike
    ) -> tuple[dict[str, NDArray[Any]], NDArray[np.float32], Bools]:
        """The observations, the rewards by match and learner's seat, and which matches ended."""
        games, before = self.games, self._worth()
        if not (legal := games.apply(actions)).all():
            raise IllegalMove(
                f"the action for match {legal.argmin()} is not in its mask. The legal ones were "
                "made, so call reset()"
            )
        games.pass_while_forced()
        self._let_opponents_play(np.arange(self.count))
        ended = games.over.copy()
        rewards = (
            games.winners if self._reward == "match" else (self._worth() - before) / ROUND_SCALE
        )
        rewards = rewards[:, : self.learners].astype(np.float32)
        if len(rows := np.flatnonzero(ended)):
            for seat, opponent in enumerate(self._opponents, self.learners):
                opponent.finish(games, rows, seat)
            games.start(self.rules, rows)
        return self._observe(), rewards, ended

    def _worth(self) -> Ints:
        return worth(self.games.points.astype(np.int64), self.games.penguins.astype(np.int64))

    def _observe(self) -> dict[str, NDArray[Any]]:
        views = self.views = self.games.views()
        observation = encode_views(views)
        return {"observation": observation, "action_mask": views.action_mask(), "seat": views.seat}

    def _let_opponents_play(self, rows: Ints) -> None:
        games = self.games
        while len(rows := rows[(games.turn[rows] >= self.learners) & ~games.over[rows]]):
            asked, turn = games.views(rows).rows, games.turn[rows]
            asked["seed"] = self._rng.integers(2**32, size=len(rows))
            actions = np.zeros(len(rows), np.int64)
            for seat, opponent in enumerate(self._opponents, self.learners):
                if len(at := np.flatnonzero(turn == seat)):
                    actions[at] = opponent.decide(games, rows[at], asked[at])
            if not games.apply(actions, rows).all():
                raise IllegalMove("an opponent's answer is against the rules")
            games.pass_while_forced(rows)


class _Opponent:
    def __init__(self, player: Player) -> None:
        self._class, self._new_seat = class_of(player), seat_maker(player)
        self.seats: dict[int, Seat] = {}

    def decide(self, games: Games, rows: Ints, asked: NDArray[Any]) -> ArrayLike:
        if plays_batches(self._class):
            return self._class.play_batch(Views(asked))
        asked["new_events"] = games.log.lengths[rows]
        events = games.log.codes(rows, np.zeros_like(rows)).tobytes()
        plays = Views(asked).pack_plays().tobytes()
        views, actions = read_rows(asked.tobytes(), plays, events, 1.0, {}), []
        for row, (_, view, seed) in zip(rows.tolist(), views, strict=True):
            seat = self.seats[row] = self.seats.get(row) or self._new_seat()
            action = legal_action(view, with_value(seat.decide(view, seed), view))
            actions.append(-1 if action is None else action)
        return actions

    def finish(self, games: Games, rows: Ints, number: int) -> None:
        for row in rows.tolist():
            if seat := self.seats.pop(row, None):
                scores = (each[row, : games.seats[row]] for each in (games.points, games.penguins))
                result = (
                    tuple(each.tolist()) for each in (*scores, games.winners[row].nonzero()[0])
                )
                seat.finish(Outcome(number, *result), games.log.history(row))
