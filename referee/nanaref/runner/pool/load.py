"""What is known of each bot's speed, and the matches that each worker has in flight."""

import math
from collections import Counter, defaultdict

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.match.batch_size import RecentMean
from nanaref.runner.match.loop import Trial
from nanaref.runner.pool.policy import BOT_SECONDS_PER_CALL, DECISIONS_PER_SEAT, BotWork
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import Activity

_MIN_SHARE_FOR_DECIDING = 1 / 50  # of a call, which mostly measures the wire if its batch is small


class BotCosts:
    """What one bot takes. Other programs on the machine do not change it."""

    def __init__(self) -> None:
        self.footprint = 0
        self.start_seconds = 0.0
        self.reads_packed = True
        self.decisions_timed = 0
        self._seconds_per_decision = RecentMean(memory=200)
        self._decisions_per_match = RecentMean(memory=20)
        self._lost_per_match = RecentMean(memory=200)

    def note_trial(self, trial: Trial) -> None:
        self.footprint, self.start_seconds = trial.private_bytes, trial.start_seconds
        self.reads_packed = trial.reads_packed
        if warm := trial.practice_seconds[1:]:
            self.note_activity(Activity(decisions=len(warm), seconds=sum(warm), calls=len(warm)))

    def note_activity(self, activity: Activity) -> None:
        deciding = max(
            activity.seconds - BOT_SECONDS_PER_CALL * activity.calls,
            _MIN_SHARE_FOR_DECIDING * activity.seconds,
        )
        self.decisions_timed += activity.decisions
        self._seconds_per_decision.add(deciding, activity.decisions)
        # A time-out ends the bot's match, so it is a cost of that match and not of each decision.
        self._lost_per_match.add(activity.seconds_lost, len(activity.begun))

    def note_match(self, decisions: int) -> None:
        self._decisions_per_match.add(decisions, 1)

    @property
    def seconds_per_match(self) -> float:
        """Infinite until it has been timed."""
        if not self.decisions_timed:
            return math.inf
        decisions: float = DECISIONS_PER_SEAT
        if self._decisions_per_match.items:
            decisions = self._decisions_per_match.value
        return decisions * self._seconds_per_decision.value + self._lost_per_match.value

    def work(self, seats: float, move_time: float = math.inf) -> BotWork:
        """Its part in so many seats, if no move takes over `move_time`. Untimed, it counts as 0."""
        seconds = self.seconds_per_match if self.decisions_timed else 0.0
        seconds = min(seconds, DECISIONS_PER_SEAT * move_time)
        return BotWork(seats, seconds, self.start_seconds, self.footprint, self.reads_packed)


class Load:
    """The matches that one worker has in flight."""

    def __init__(self) -> None:
        self.specs: dict[int, MatchSpec] = {}
        self.seats: Counter[Snapshot] = Counter()
        self.seats_by_priority: dict[int, Counter[Snapshot]] = defaultdict(Counter)
        self._priorities: dict[int, int] = {}

        # As the worker last reported them.
        self.under_way: dict[Snapshot, float] = {}
        self.seat_limits: dict[Snapshot, int] = {}

    @property
    def is_starting(self) -> bool:
        """Whether it has yet to report all the bots that it needs as running."""
        return len(self.seat_limits) < max(1, len(self.seats))

    def add(self, spec: MatchSpec, priority: int) -> None:
        self.specs[spec.id] = spec
        self._priorities[spec.id] = priority
        for seats in (self.seats, self.seats_by_priority[priority]):
            for bot in spec.bots:
                seats[bot] += 1

    def remove(self, match_id: int) -> MatchSpec:
        spec, priority = self.specs.pop(match_id), self._priorities.pop(match_id)
        for seats in (self.seats, self.seats_by_priority[priority]):
            for bot in spec.bots:
                seats[bot] -= 1
                if not seats[bot]:
                    del seats[bot]
        if not self.seats_by_priority[priority]:
            del self.seats_by_priority[priority]
        return spec
