"""How many matches a worker should have in flight.

More matches make larger batches, which are quicker. But a kill loses the work that has gone into
them, which can be most of the time that they take in all.
"""

from collections import Counter
from collections.abc import Iterable

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.limits import MAX_IN_FLIGHT
from nanaref.runner.match.batch_size import RecentMean
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import Activity

# The seconds of play in flight. The more bots share them, the more it takes to fill the batches.
USUAL_SECONDS = 7.0
_MAX_SECONDS = 60.0
_SECONDS_FOR_EACH_BOT = 1.0
_MATCHES_TO_SHARE_A_STEP = 8  # slow bots get no batches, but a step of the arrays costs too
_FIRST_MATCHES = 32
_GROWTH = 4

_SECONDS_PER_CALL = 0.001
_SMALL_BATCH = 50
_MIN_SHARE_FOR_DECIDING = 1 / 8
_USUAL_DECISIONS_PER_SEAT = 55


class Speed:
    """What is known of how long one bot takes."""

    def __init__(self) -> None:
        self._seconds_per_decision = RecentMean(memory=200)
        self._decisions_per_match = RecentMean(memory=20)
        self._lost_per_match = RecentMean(memory=200)

    def note_activity(self, activity: Activity) -> None:
        # Batches of a few mostly measure the wire, whose share falls as more matches are begun.
        needless_calls = max(0, activity.calls - activity.decisions / _SMALL_BATCH)
        deciding = max(
            activity.seconds - _SECONDS_PER_CALL * needless_calls,
            _MIN_SHARE_FOR_DECIDING * activity.seconds,
        )
        self._seconds_per_decision.add(deciding, activity.decisions)
        # A time-out ends the bot's match, so it is a cost of that match and not of each decision.
        self._lost_per_match.add(activity.seconds_lost, len(activity.begun))

    def note_match(self, decisions: int) -> None:
        self._decisions_per_match.add(decisions, 1)

    @property
    def is_known(self) -> bool:
        return self._seconds_per_decision.items > 0

    @property
    def seconds_per_match(self) -> float:
        decisions: float = _USUAL_DECISIONS_PER_SEAT
        if self._decisions_per_match.items:
            decisions = self._decisions_per_match.value
        return decisions * self._seconds_per_decision.value + self._lost_per_match.value


class Load:
    """The matches that one worker has in flight."""

    def __init__(self) -> None:
        self.specs: dict[int, MatchSpec] = {}
        self.seats: Counter[Snapshot] = Counter()
        self.finished = 0
        self._most_so_far = 0

        # As the worker last reported them.
        self.under_way = 0.0
        self.starting: set[Snapshot] = set()
        self.concurrency: dict[Snapshot, int] = {}

    def add(self, spec: MatchSpec) -> None:
        self.specs[spec.id] = spec
        self.seats.update(spec.bots)
        self._most_so_far = max(self._most_so_far, len(self.specs))

    def remove(self, match_id: int) -> MatchSpec:
        spec = self.specs.pop(match_id)
        for bot in spec.bots:
            self.seats[bot] -= 1
            if not self.seats[bot]:
                del self.seats[bot]
        return spec

    def waiting_for_a_start(self) -> list[MatchSpec]:
        if not self.starting:
            return []
        return [spec for spec in self.specs.values() if not self.starting.isdisjoint(spec.bots)]

    def would_only_wait(self, spec: MatchSpec) -> bool:
        """Whether one of its bots is still starting, or has enough matches waiting for room."""
        if not (self.specs and (self.starting or self.concurrency)):
            return False
        for bot in spec.bots:
            if bot in self.starting:
                return True
            if bot in self.concurrency and self.seats[bot] >= _GROWTH * self.concurrency[bot]:
                return True
        return False

    def bots_with(self, more: Iterable[Snapshot]) -> int:
        """How many bots it would need running, with these too."""
        return len(self.seats) + len({bot for bot in more if bot not in self.seats})

    @property
    def max_matches(self) -> int:
        """The limit for now. It grows by steps, since small batches say little of large ones."""
        return min(MAX_IN_FLIGHT, max(_FIRST_MATCHES, _GROWTH * self._most_so_far))

    def seconds_allowed(self, matches: int, slowdown: float) -> float:
        """How long so many matches together may be expected to take.

        `slowdown` is how many times longer other programs make everything take. Smaller batches
        would only make that worse.
        """
        if matches <= _MATCHES_TO_SHARE_A_STEP:
            return _MAX_SECONDS
        useful = max(USUAL_SECONDS, _SECONDS_FOR_EACH_BOT * len(self.seats))
        return min(_MAX_SECONDS, useful * slowdown)
