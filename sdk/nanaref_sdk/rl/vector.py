"""Many matches as one environment, on the array engine. It needs only numpy."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nanaref_sdk import turn
from nanaref_sdk.actions import legal_action, with_value
from nanaref_sdk.array_views import Bools, Ints
from nanaref_sdk.arrays import Games, Views, log
from nanaref_sdk.bot import plays_batches
from nanaref_sdk.packed import read_rows
from nanaref_sdk.rl.encoding import encode_known_cards, encode_views
from nanaref_sdk.rl.task import ROUND_SCALE, Task, potential
from nanaref_sdk.rules import MAX_SEATS, VALUES, IllegalMove, Outcome
from nanaref_sdk.serving.players import LocalBot, LocalSeat

_MOVE_TIME = 1.0
_ILLEGAL_ACTION = -1


class VectorEnv:
    """Each step is one decision in every match, by whichever of the learner's seats is on turn.

    The opponents have the last seats. A match that ends is replaced at once by a new one.
    """

    views: Views
    """What the seats on turn know. The observations encode these views."""

    def __init__(self, count: int, task: Task) -> None:
        self.count = count
        self.rules = task.rules
        self.learners = task.learners
        """How many seats the learner has."""
        self._task = task
        self._rng = np.random.default_rng()

    def reset(self, seed: int | None = None) -> dict[str, NDArray[Any]]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.games = Games(self.rules, self.count, int(self._rng.integers(2**63)))
        self._opponents = [_Opponent(bot, seat) for seat, bot in self._task.opponents.items()]
        self._known = _KnownCards(self.count)
        return self._observe()

    def step(
        self, actions: ArrayLike
    ) -> tuple[dict[str, NDArray[Any]], NDArray[np.float32], Bools]:
        """The observations, the rewards by match and learner's seat, and which matches ended."""
        games, before = self.games, self._potentials()
        legal = games.apply(actions)
        if not legal.all():
            raise IllegalMove(
                f"the action for match {legal.argmin()} is not in its mask. The legal ones were "
                "made, so call reset()"
            )
        games.pass_while_forced()
        self._let_opponents_play()
        gains = (self._potentials() - before) / ROUND_SCALE
        by_seat = games.winners if self._task.reward == "match" else gains
        rewards = by_seat[:, : self.learners].astype(np.float32)
        ended = games.over.copy()
        if ended.any():
            rows = np.flatnonzero(ended)
            for opponent in self._opponents:
                opponent.finish(games, rows)
            games.start(self.rules, rows)
            self._known.events_read[rows] = 0
        return self._observe(), rewards, ended

    def _potentials(self) -> Ints:
        return potential(self.games.points.astype(np.int64), self.games.penguins.astype(np.int64))

    def _observe(self) -> dict[str, NDArray[Any]]:
        views = self.views = self.games.views()
        observation = encode_views(views)
        if self._task.known_cards:
            self._known.catch_up(self.games.log)
            known = encode_known_cards(self._known.counts[:, : self.rules.seats], views.seat)
            observation = np.hstack([observation, known])
        return {"observation": observation, "action_mask": views.action_mask(), "seat": views.seat}

    def _let_opponents_play(self) -> None:
        games, rows = self.games, np.arange(self.count)
        while True:
            rows = rows[(games.turn[rows] >= self.learners) & ~games.over[rows]]
            if not len(rows):
                return
            view_rows = games.views(rows).rows
            view_rows["seed"] = self._rng.integers(2**32, size=len(rows))
            actions = np.zeros(len(rows), np.int64)
            for opponent in self._opponents:
                at = np.flatnonzero(view_rows["seat"] == opponent.seat)
                if len(at):
                    actions[at] = opponent.decide(games, rows[at], view_rows[at])
            if not games.apply(actions, rows).all():
                raise IllegalMove("an opponent's answer is against the rules")
            games.pass_while_forced(rows)


class _KnownCards:
    """`known_cards` of each match, kept up to date from its log."""

    def __init__(self, matches: int) -> None:
        self.counts = np.zeros((matches, MAX_SEATS, len(VALUES)), np.int64)
        self.events_read = np.zeros(matches, np.int64)

    def catch_up(self, events: log.Log) -> None:
        rows = np.flatnonzero(self.events_read < events.lengths)
        while len(rows):
            kind, seat, count, value = events.at(rows, self.events_read[rows])
            self.counts[rows[kind == log.ROUND_START]] = 0
            change = np.select([kind == log.KEEP, kind == log.PLAY], [count, -count])
            # An event with no cards has a count of 0, so its value does not matter.
            held = (rows, seat, value - 1)
            self.counts[held] = np.maximum(0, self.counts[held] + change)
            self.events_read[rows] += 1
            rows = rows[self.events_read[rows] < events.lengths[rows]]


class _Opponent:
    """One seat's bot, in every match."""

    def __init__(self, bot: LocalBot, seat: int) -> None:
        self.seat = seat
        self._bot = bot
        self._by_match: dict[int, LocalSeat] = {}

    def decide(self, games: Games, rows: Ints, view_rows: NDArray[Any]) -> ArrayLike:
        with self._bot.context:
            if not plays_batches(self._bot.bot_class):
                return self._decide_one_by_one(games, rows, view_rows)
            with turn.timed(_MOVE_TIME):
                return self._bot.bot_class.play_batch(Views(view_rows))

    def finish(self, games: Games, rows: Ints) -> None:
        for row in rows.tolist():
            if row in self._by_match:
                outcome = Outcome(
                    seat=self.seat,
                    points=tuple(games.points[row, : games.seats[row]].tolist()),
                    penguins=tuple(games.penguins[row, : games.seats[row]].tolist()),
                    winners=tuple(np.flatnonzero(games.winners[row]).tolist()),
                )
                self._by_match.pop(row).finish(outcome, games.log.history(row))

    def _decide_one_by_one(self, games: Games, rows: Ints, view_rows: NDArray[Any]) -> list[int]:
        view_rows["new_events"] = games.log.lengths[rows]
        events = games.log.codes(rows, np.zeros_like(rows)).tobytes()
        plays = Views(view_rows).pack_plays().tobytes()
        views = read_rows(view_rows.tobytes(), plays, events, _MOVE_TIME, {})
        actions = []
        for row, (_, view, seed) in zip(rows.tolist(), views, strict=True):
            if row not in self._by_match:
                self._by_match[row] = self._bot.new_seat()
            choice = self._by_match[row].decide(view, seed)
            action = legal_action(view, with_value(choice, view))
            actions.append(_ILLEGAL_ACTION if action is None else action)
        return actions
