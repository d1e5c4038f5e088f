"""Saying how long planned matches will take, and how much of their work is done."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.interface import Runner
from nanaref.runner.updates import RunnerUpdate
from nanaref.text import duration, listing, matches

_LONG_SECONDS = 30 * 60
_SHORTER_MOVE_TIME = 0.1  # of the present one
_SLOW_SHARE = 0.8  # of all thinking, which the bots that are named account for
# What a seat and a call cost beside the bot's own thinking. Only their rough proportions matter.
_MIN_SEAT_SECONDS, _CALL_SECONDS = 0.0003, 0.001
_CALLS_PER_SEAT = 40  # if it is the bot's only one


class Forecast:
    """For some matches that are about to be played, by the speeds that the runner has measured."""

    def __init__(self, runner: Runner, lineups: Iterable[Sequence[Snapshot]]) -> None:
        self._runner = runner
        self._seats: Counter[Snapshot] = Counter()
        self.matches = 0
        for lineup in lineups:
            self._seats.update(lineup)
            self.matches += 1
        self._calls: Counter[Snapshot] = Counter()
        self._share_done = 0.0

    def sentence(self) -> str:
        return f"It should take {_roughly(self._seconds())}."

    def advice(self, move_time: float) -> list[str]:
        """For a long run, lines on which bots are slow, and what would shorten it."""
        seconds = self._seconds()
        if seconds <= _LONG_SECONDS:
            return []
        each = int(min(self._seats.values()) * _LONG_SECONDS / seconds)
        lines = [f"--budget {_LONG_SECONDS // 60}m would give each bot about {matches(each)}."]
        shorter = _SHORTER_MOVE_TIME * move_time
        with_shorter = self._runner.seconds_to_play(self._seats, self.matches, shorter)
        if with_shorter < seconds * _SLOW_SHARE:
            lines.append(
                f"With --move-time {duration(shorter).replace(' ', '')} and a new --out, it would "
                f"take {_roughly(with_shorter)}, if the bots keep to that."
            )
        return [f"Most of that is for {listing(self._slow_bots())}.", *lines]

    def share_done(self, update: RunnerUpdate, finished: Counter[Snapshot]) -> float:
        """Of the work, where `finished` has each bot's seats so far. It never falls.

        Calls count too: the last few matches of a large field take many, and hardly any decisions.
        """
        for bot, activity in update.activity:
            self._calls[bot] += activity.calls
        done = total = 0.0
        for bot, seats in self._seats.items():
            seconds = self._seconds_of_a_seat(bot)
            done += seconds * (finished[bot] + update.under_way.get(bot, 0))
            total += seconds * seats
            calls = min(update.calls_per_bot, _CALLS_PER_SEAT * seats)
            done += _CALL_SECONDS * (
                calls if finished[bot] >= seats else min(calls, self._calls[bot])
            )
            total += _CALL_SECONDS * calls
        self._share_done = max(self._share_done, min(1, done / total))
        return self._share_done

    def _seconds(self) -> float:
        return self._runner.seconds_to_play(self._seats, self.matches)

    def _seconds_of_a_seat(self, bot: Snapshot) -> float:
        seconds = self._runner.seconds_per_match(bot)
        return _MIN_SEAT_SECONDS + (seconds if seconds < math.inf else 0)

    def _slow_bots(self) -> list[str]:
        thinking = Counter(
            {bot: n * self._seconds_of_a_seat(bot) for bot, n in self._seats.items()}
        )
        left = _SLOW_SHARE * sum(thinking.values())
        named = []
        for bot, seconds in thinking.most_common():
            if left > 0:
                named.append(f"{bot.name} ({duration(self._seconds_of_a_seat(bot))} a match)")
            left -= seconds
        return named


def _roughly(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    if seconds < 90 * 60:
        return f"about {round(seconds / 60)} min"
    return f"about {seconds / 3600:.1f} h"
