"""Which of the queued matches a worker may begin now."""

import math
from collections.abc import Collection, Mapping
from functools import cache

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.limits import MAX_RUNNING_BOTS, Resources
from nanaref.runner.pool import policy
from nanaref.runner.pool.load import BotCosts, Load
from nanaref.runner.pool.queue import FULL, Obstacle
from nanaref.runner.spec import MatchSpec

_SEATS_PER_SEAT_HELD = 2  # so that a bot at its seat limit has a next match waiting


class Admission:
    """Fills one worker's load for one step."""

    def __init__(
        self,
        load: Load,
        resources: Resources,
        costs: Mapping[Snapshot, BotCosts],
        disqualified: Collection[Snapshot],
        max_matches: int,
        seconds_left: float,
        must_begin_one: bool,
        keeps_order: bool,
    ) -> None:
        """All that is begun should end in `seconds_left` of an idle machine, but a run's first.

        With `keeps_order`, no match overtakes one that waits for a slow bot.
        """
        self._load, self._resources, self._costs = load, resources, costs
        self._disqualified = disqualified
        self._max_matches = max_matches
        self._seconds_left = seconds_left
        self._must_begin_one = must_begin_one
        self._keeps_order = keeps_order
        self._cores = len(resources.cores)
        self._seconds_of = cache(self._seconds_of_a_seat)
        self._max_seats_of = cache(self._max_seats)
        self._seconds = {
            priority: sum(self._seconds_of(bot) * count for bot, count in seats.items())
            for priority, seats in load.seats_by_priority.items()
        }

    def obstacle(self, spec: MatchSpec, priority: int) -> Obstacle:
        """The bot that it must wait for, `FULL` if nothing may follow it either, or else None."""
        load, bots = self._load, spec.bots
        if len(load.specs) >= self._max_matches or self._would_be_late(bots):
            return FULL
        if not load.specs:
            return None
        if any(bot not in load.seats for bot in bots) and not self._fit_together(bots):
            return FULL
        # Work of a lower priority never keeps it out.
        seconds = sum(each for level, each in self._seconds.items() if level >= priority)
        is_busy = len(load.specs) >= policy.matches_to_keep_busy(self._cores)
        if is_busy and seconds > policy.SECONDS_FOR_A_CORE * self._cores:
            return FULL
        for bot in bots:
            by_speed, by_limits = self._max_seats_of(bot)
            if load.seats[bot] >= by_speed:
                # A heat stays in its order, or the worker would start yet more bots.
                return FULL if self._keeps_order or spec.heat else bot
            if load.seats[bot] >= by_limits:
                return FULL if spec.heat else bot
        return None

    def add(self, spec: MatchSpec, priority: int) -> None:
        self._load.add(spec, priority)
        seconds = sum(map(self._seconds_of, spec.bots))
        self._seconds[priority] = self._seconds.get(priority, 0) + seconds

    def _seconds_of_a_seat(self, bot: Snapshot) -> float:
        return 0.0 if bot in self._disqualified else self._costs[bot].work(1).seconds_per_match

    def _max_seats(self, bot: Snapshot) -> tuple[float, float]:
        if bot in self._disqualified:
            return math.inf, math.inf
        costs = self._costs[bot]
        return (
            policy.seats_in_flight(costs.seconds_per_match, costs.decisions_timed, self._cores),
            _SEATS_PER_SEAT_HELD * self._load.seat_limits.get(bot, math.inf),
        )

    def _fit_together(self, more: list[Snapshot]) -> bool:
        bots = {*self._load.seats, *more}.difference(self._disqualified)
        memory = sum(self._costs[bot].footprint for bot in bots)
        return memory <= self._resources.memory and len(bots) <= MAX_RUNNING_BOTS

    def _would_be_late(self, more: list[Snapshot]) -> bool:
        load = self._load
        if self._seconds_left == math.inf or (self._must_begin_one and not load.specs):
            return False
        work = [
            policy.BotWork(
                max(0, load.seats[bot] - load.under_way.get(bot, 0)) + more.count(bot),
                self._seconds_of(bot),
                reads_packed=self._costs[bot].reads_packed,
            )
            for bot in {*load.seats, *more}
        ]
        one_alone = sum(map(self._seconds_of, more))
        seconds = policy.seconds_to_play(work, len(load.specs), self._cores)
        return max(one_alone, seconds) > self._seconds_left
